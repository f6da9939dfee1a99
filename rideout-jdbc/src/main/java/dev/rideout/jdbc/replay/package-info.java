/** The record of what a transaction did and saw, and its verified replay. */
@NullMarked
package dev.rideout.jdbc.replay;

import org.jspecify.annotations.NullMarked;
