package dev.rideout.jdbc.sql;

/**
 * A name in SQL that may be a table or a view.
 *
 * @param name in lower case, without its schema
 */
public record TableUse(String name, boolean written) {
    /** Stands for tables whose names aren't known. */
    public static final String ANY = "*";
}
