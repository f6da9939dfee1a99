/** Reads YAML files, with errors that give the line and the key. */
@NullMarked
package dev.rideout.cli.yaml;

import org.jspecify.annotations.NullMarked;
