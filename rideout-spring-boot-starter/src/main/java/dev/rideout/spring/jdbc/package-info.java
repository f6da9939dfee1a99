/** Protects the application's data sources, runs its transactions again, and translates Rideout's SQLStates. */
@NullMarked
package dev.rideout.spring.jdbc;

import org.jspecify.annotations.NullMarked;
