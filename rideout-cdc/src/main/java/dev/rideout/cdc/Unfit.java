package dev.rideout.cdc;

import java.sql.SQLNonTransientException;

/** The server or the user is not ready for CDC. The words are Rideout's own, so an alert may repeat them. */
final class Unfit extends SQLNonTransientException {
    Unfit(String message) {
        super(message, "55000");
    }

    /** Throws unless a setting of the server has the value that CDC needs. */
    static void require(String setting, String needed, String actual, String advice) throws Unfit {
        if (!needed.equalsIgnoreCase(actual)) {
            throw new Unfit("CDC needs " + setting + " = " + needed + ", and the server has " + actual + ". " + advice);
        }
    }
}
