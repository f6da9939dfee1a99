/** Decides whether Rideout may create its tables in a user's database, and creates them so that nothing else is harmed. */
@NullMarked
package dev.rideout.jdbc.install;

import org.jspecify.annotations.NullMarked;
