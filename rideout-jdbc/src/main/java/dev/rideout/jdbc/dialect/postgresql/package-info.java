/** PostgreSQL through pgjdbc. */
@NullMarked
package dev.rideout.jdbc.dialect.postgresql;

import org.jspecify.annotations.NullMarked;
