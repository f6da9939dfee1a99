/**
 * Tells migration tools which driver takes a {@code jdbc:rideout:} URL. Only the tools' own service loaders load these
 * classes, and only on the class path: a module can't provide a service whose interface may be absent.
 */
@NullMarked
package dev.rideout.jdbc.migration;

import org.jspecify.annotations.NullMarked;
