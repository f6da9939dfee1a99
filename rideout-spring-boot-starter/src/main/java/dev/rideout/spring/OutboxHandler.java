package dev.rideout.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Makes a method a destination of the outbox, which gets each message at least once, and in order per key.
 *
 * <pre>
 * &#64;OutboxHandler(name = "mail", topics = "orders")
 * public void on(OrderPlaced event, Delivery delivery) { ... }
 * </pre>
 *
 * <p>The method returns {@code void}, and takes a payload, a {@link dev.rideout.outbox.Delivery}, both or neither. The
 * payload is a {@code String}, a {@code byte[]}, or whatever the application's mapper reads from JSON. Attributes may
 * hold property placeholders.
 */
@Documented
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Retention(RetentionPolicy.RUNTIME)
public @interface OutboxHandler {
    /** The name under which the database keeps its backlog, and {@code rideout.relay.destinations} its settings. */
    String name();

    /** Its topics, or none for all. */
    String[] topics() default {};

    /**
     * The types of message that the method gets, or {@code *} for all. Others count as handled. By default a method that
     * takes a class of yours gets the messages whose type names that class, and those that have no type.
     */
    String[] types() default {};
}
