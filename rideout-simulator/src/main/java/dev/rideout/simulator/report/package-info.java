/** Reads journals, and tells what happened in each outage. Start at {@link dev.rideout.simulator.report.OutageReport}. */
@NullMarked
package dev.rideout.simulator.report;

import org.jspecify.annotations.NullMarked;
