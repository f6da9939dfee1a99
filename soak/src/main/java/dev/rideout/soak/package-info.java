/** The soak: random faults against real servers, and an audit of all that the application was told. */
@NullMarked
package dev.rideout.soak;

import org.jspecify.annotations.NullMarked;
