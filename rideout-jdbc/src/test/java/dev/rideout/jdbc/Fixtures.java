package dev.rideout.jdbc;

import java.util.List;
import java.util.Map;

/** What the suites for each database share. */
public final class Fixtures {
    /**
     * Makes MariaDB announce itself as a MySQL, so that drivers and Rideout take their paths for one. Later versions
     * would be asked for variables that MariaDB 10 lacks.
     */
    public static final Map<String, String> POSING_AS_MYSQL = Map.of("version", "5.7.19");

    private Fixtures() {}

    /** Keeps those whose names {@code -Dvendors=mariadb,h2} lists, or all if it isn't set. */
    public static <T> List<T> chosen(List<T> all) {
        String only = System.getProperty("vendors");
        return all.stream()
                .filter(one -> only == null || one.toString().matches("(?i)" + only.replace(',', '|')))
                .toList();
    }
}
