/** Keeps what one attempt of a method did to its arguments out of the next. Not API. */
@NullMarked
package dev.rideout.spring.rerun;

import org.jspecify.annotations.NullMarked;
