package dev.rideout;

import org.jspecify.annotations.Nullable;

/**
 * One attempt at a remote operation. What it throws, checked or not, is what the caller catches.
 *
 * <pre>{@code
 * Operation<Receipt, IOException> fetch = () -> client.fetch(id);
 * }</pre>
 */
@FunctionalInterface
public interface Operation<T extends @Nullable Object, X extends Exception> {
    /** Makes the attempt. */
    T run() throws X;
}
