package dev.rideout.jdbc.dialect;

import java.sql.SQLNonTransientException;

/** Why Rideout neither creates nor uses its tables in a database. Its message gives the reason, and then the steps. */
public final class Obstacle extends SQLNonTransientException {
    /** The step that serves wherever the login merely lacks a right. */
    public static final String ASK_ADMINISTRATOR =
            "Have an administrator run \"rideout schema --apply --grant USER\", or the SQL that \"rideout schema\" prints.";

    private final boolean passing;

    private Obstacle(String message, String state, boolean passing) {
        super(message, state);
        this.passing = passing;
    }

    /** The login isn't the right one. */
    public static Obstacle ofRights(String message) {
        return new Obstacle(message, "42501", false);
    }

    /** The tables would harm something else. */
    public static Obstacle ofHarm(String message) {
        return new Obstacle(message, "55000", false);
    }

    /** One that goes away with no step taken, and so deserves an alert only if it stays. */
    public static Obstacle passing(String message, String state) {
        return new Obstacle(message, state, true);
    }

    public boolean isPassing() {
        return passing;
    }
}
