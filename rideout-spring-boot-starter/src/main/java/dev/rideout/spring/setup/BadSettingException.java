package dev.rideout.spring.setup;

/**
 * A property that stops start-up, because its key is unknown or its value makes no sense.
 *
 * <pre>{@code
 * throw new BadSettingException("rideout.relay.destinations.mail.kind", "Expected kafka, rabbitmq or http");
 * }</pre>
 */
public final class BadSettingException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final String property;
    private final String problem;

    /** Takes the property's whole name, and what is wrong with it. Neither may hold a secret. */
    public BadSettingException(String property, String problem) {
        super(property + ": " + problem);
        this.property = property;
        this.problem = problem;
    }

    /** The property's whole name. */
    public String property() {
        return property;
    }

    /** What is wrong with it. */
    public String problem() {
        return problem;
    }
}
