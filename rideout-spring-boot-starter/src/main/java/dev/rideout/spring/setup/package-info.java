/** What all the auto-configurations share: the switch, the settings and the listeners. */
@NullMarked
package dev.rideout.spring.setup;

import org.jspecify.annotations.NullMarked;
