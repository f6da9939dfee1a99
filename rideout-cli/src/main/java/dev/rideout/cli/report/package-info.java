/** {@code rideout report}. */
@NullMarked
package dev.rideout.cli.report;

import org.jspecify.annotations.NullMarked;
