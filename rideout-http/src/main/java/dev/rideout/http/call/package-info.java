/** The rules of an HTTP call, whichever library sends it. */
@NullMarked
package dev.rideout.http.call;

import org.jspecify.annotations.NullMarked;
