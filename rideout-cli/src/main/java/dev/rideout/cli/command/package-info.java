/** What all commands share: the terminal, common options, and errors that keep secrets. */
@NullMarked
package dev.rideout.cli.command;

import org.jspecify.annotations.NullMarked;
