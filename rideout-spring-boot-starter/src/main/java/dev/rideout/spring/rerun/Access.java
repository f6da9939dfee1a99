package dev.rideout.spring.rerun;

/** How an object was reached from the arguments, which decides what may be done about a change to it. */
enum Access {
    /** It is an entity or a part of one. An entity belongs to one thread at a time, so a change is undone. */
    OWNED,
    /** It is some other data, which another thread may have changed. Only a generated id is undone. */
    GIVEN,
    /** It lies in something that is built for several threads. Nothing is undone. */
    SHARED,
    /** A callback has captured it. Its changes are the callback's business, and it is only searched for entities. */
    CAPTURED,
    /** As {@link #CAPTURED}, where the entities that are found are {@link #SHARED}. */
    CAPTURED_SHARED;

    boolean isCaptured() {
        return this == CAPTURED || this == CAPTURED_SHARED;
    }

    boolean isShared() {
        return this == SHARED || this == CAPTURED_SHARED;
    }

    /** The access to an object of this shape, when it is found by this access. */
    Access to(Shape shape) {
        boolean shared = isShared() || shape.threadSafe();
        if (shape.kind() == Shape.Kind.ENTITY) {
            return shared ? SHARED : OWNED;
        } else if (isCaptured() || shape.kind() == Shape.Kind.CALLBACK) {
            return shared ? CAPTURED_SHARED : CAPTURED;
        }
        return shared ? SHARED : this;
    }
}
