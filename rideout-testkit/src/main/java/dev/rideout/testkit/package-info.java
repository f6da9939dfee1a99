/** Private database servers that can be stopped and killed, and a proxy that breaks the network before them. */
@NullMarked
package dev.rideout.testkit;

import org.jspecify.annotations.NullMarked;
