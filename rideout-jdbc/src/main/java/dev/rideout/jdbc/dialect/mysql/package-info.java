/** MariaDB and MySQL, each through either MariaDB Connector/J or MySQL Connector/J. */
@NullMarked
package dev.rideout.jdbc.dialect.mysql;

import org.jspecify.annotations.NullMarked;
