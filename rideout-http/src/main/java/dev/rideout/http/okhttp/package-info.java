/** The adapter for OkHttp. */
@NullMarked
package dev.rideout.http.okhttp;

import org.jspecify.annotations.NullMarked;
