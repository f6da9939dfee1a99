/** Keeps retries from multiplying across services. */
@NullMarked
package dev.rideout.http.servlet;

import org.jspecify.annotations.NullMarked;
