/** The testkit as a JUnit Jupiter extension. */
@NullMarked
package dev.rideout.testkit.junit;

import org.jspecify.annotations.NullMarked;
