/** The table of jobs, and the part of a relay that runs them. */
@NullMarked
package dev.rideout.outbox.job;

import org.jspecify.annotations.NullMarked;
