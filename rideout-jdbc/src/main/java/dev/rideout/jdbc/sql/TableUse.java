package dev.rideout.jdbc.sql;

import org.jspecify.annotations.Nullable;

/**
 * A name in SQL that may be a table or a view.
 *
 * @param name in lower case, without its schema
 * @param target where the name is certain to be a table that may be written: the name with its schema, if that is known
 */
public record TableUse(
        String name, boolean written, @Nullable String target) {
    /** Stands for tables whose names aren't known. */
    public static final String ANY = "*";

    public TableUse(String name, boolean written) {
        this(name, written, null);
    }
}
