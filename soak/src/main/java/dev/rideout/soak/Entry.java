package dev.rideout.soak;

/**
 * A row that an operation writes.
 *
 * @param account the account whose balance it changes by {@code amount}, or 0
 * @param ref the generated key of the operation's line 0, or the position of a message within its key, or 0
 */
record Entry(int line, int account, long amount, long ref) {
    boolean isMessage() {
        return account > Books.PURSES;
    }
}
