/** {@code rideout drill --scenario storm}: a herd of HTTP clients against a service that stalls or starts cold. */
@NullMarked
package dev.rideout.cli.storm;

import org.jspecify.annotations.NullMarked;
