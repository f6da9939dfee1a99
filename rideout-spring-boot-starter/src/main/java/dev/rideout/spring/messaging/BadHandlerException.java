package dev.rideout.spring.messaging;

import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/** An annotated method that stops start-up, because it can't be a handler as it stands. */
final class BadHandlerException extends RuntimeException {
    private static final long serialVersionUID = 1;

    BadHandlerException(String handler, String problem) {
        super(handler + ": " + problem);
    }

    /** Reports it without a stack trace. */
    static final class Analyzer extends AbstractFailureAnalyzer<BadHandlerException> {
        @Override
        protected FailureAnalysis analyze(Throwable failure, BadHandlerException cause) {
            return new FailureAnalysis(cause.getMessage(), "Change the method or its annotation.", cause);
        }
    }
}
