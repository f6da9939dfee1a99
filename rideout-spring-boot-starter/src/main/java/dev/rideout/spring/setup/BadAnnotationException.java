package dev.rideout.spring.setup;

import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/** An annotated method that stops start-up, because the annotation can't serve it as it stands. */
public class BadAnnotationException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** Takes a message that names the method, the cause and the fix. */
    public BadAnnotationException(String message) {
        super(message);
    }

    /** Reports it without a stack trace. */
    static final class Analyzer extends AbstractFailureAnalyzer<BadAnnotationException> {
        @Override
        protected FailureAnalysis analyze(Throwable failure, BadAnnotationException cause) {
            return new FailureAnalysis(cause.getMessage(), "Change the method or its annotation.", cause);
        }
    }
}
