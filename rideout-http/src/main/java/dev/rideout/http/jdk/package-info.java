/** The adapter for the JDK's client. */
@NullMarked
package dev.rideout.http.jdk;

import org.jspecify.annotations.NullMarked;
