/** Self-contained HTML pages of text, tables and charts. */
@NullMarked
package dev.rideout.simulator.page;

import org.jspecify.annotations.NullMarked;
