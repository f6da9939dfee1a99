package dev.rideout.spring.messaging;

/** Callbacks in which a transaction looks ordinary and isn't. Only the stack tells of them. */
final class Callbacks {
    private static final String SPRING = "org.springframework.transaction.";

    private Callbacks() {}

    /**
     * Whether this is an {@code afterCommit} callback, in which the connection is still bound but nobody will commit it
     * again. One that has asked for a transaction since is left to {@link Endings}.
     */
    static boolean isAfterCommit() {
        return StackWalker.getInstance()
                .walk(frames -> frames.filter(frame -> frame.getClassName().startsWith(SPRING))
                        .findFirst()
                        .filter(frame -> frame.getMethodName().equals("invokeAfterCommit"))
                        .isPresent());
    }

    /** Whether an entity's listener is calling. A flush from within a flush would run its statements twice. */
    static boolean isInHibernate() {
        return StackWalker.getInstance()
                .walk(frames -> frames.anyMatch(frame -> frame.getClassName().startsWith("org.hibernate.event.")));
    }
}
