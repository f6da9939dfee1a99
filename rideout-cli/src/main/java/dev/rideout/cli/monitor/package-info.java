/** A running relay's port: its meters, its health, and {@code rideout circuit}, which talks to it. */
@NullMarked
package dev.rideout.cli.monitor;

import org.jspecify.annotations.NullMarked;
