/** Wakes the outbox's relay from PostgreSQL's logical replication, or the binlog of MariaDB and MySQL. */
@NullMarked
package dev.rideout.cdc;

import org.jspecify.annotations.NullMarked;
