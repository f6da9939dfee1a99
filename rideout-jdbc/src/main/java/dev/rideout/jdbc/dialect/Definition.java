package dev.rideout.jdbc.dialect;

import dev.rideout.jdbc.sql.Trait;
import java.util.Set;

/**
 * What the catalog says of a stored routine or a view.
 *
 * @param writes whether it may itself change data
 * @param uses the names of routines and views that it may use in turn
 */
public record Definition(String name, boolean writes, Set<Trait> traits, Set<String> uses) {}
