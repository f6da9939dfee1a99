/** The pool, the bulkhead in front of it, and the loop that runs a transaction again. */
@NullMarked
package dev.rideout.jdbc.pool;

import org.jspecify.annotations.NullMarked;
