package dev.rideout.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Consumes a RabbitMQ queue with retries and dead letters, from the broker in {@code spring.rabbitmq}.
 *
 * <pre>
 * &#64;RabbitMqHandler(queue = "orders")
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
public @interface RabbitMqHandler {
    /** The queue, which you declare and bind. It also names its settings under {@code rideout.consumers}. */
    String queue();

    /**
     * The types of message that the method gets, or {@code *} for all. Others count as handled. By default a method that
     * takes a class of yours gets the messages whose type names that class, and those that have no type.
     */
    String[] types() default {};
}
