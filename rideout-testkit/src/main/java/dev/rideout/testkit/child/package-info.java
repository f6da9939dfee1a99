/** What the private servers share with the drill's child processes. Not for users. */
@NullMarked
package dev.rideout.testkit.child;

import org.jspecify.annotations.NullMarked;
