package dev.rideout.spring.messaging;

import dev.rideout.spring.setup.BadAnnotationException;

/** An annotated method that stops start-up, because it can't be a handler as it stands. */
final class BadHandlerException extends BadAnnotationException {
    private static final long serialVersionUID = 1;

    BadHandlerException(String handler, String problem) {
        super(handler + ": " + problem);
    }
}
