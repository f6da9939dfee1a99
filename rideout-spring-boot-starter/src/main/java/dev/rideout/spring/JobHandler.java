package dev.rideout.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs the jobs of one type, at least once each. If the method is {@code @Transactional} on the outbox's data source, its
 * transaction also completes the job, so that what it writes takes effect exactly once.
 *
 * <pre>
 * &#64;JobHandler("remind")
 * public void remind(Reminder reminder) { ... }
 * </pre>
 *
 * <p>The method returns {@code void}, and takes a payload, a {@link dev.rideout.outbox.Delivery}, both or neither. The
 * payload is a {@code String}, a {@code byte[]}, or whatever the application's mapper reads from JSON. Attributes may
 * hold property placeholders.
 */
@Documented
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Retention(RetentionPolicy.RUNTIME)
public @interface JobHandler {
    /** The type of job, which also names its settings under {@code rideout.jobs}. */
    String value();

    /**
     * Makes the job recur, once for each tick among all instances: five cron fields, or six with the second first. The
     * value {@code -} turns that off. See {@link dev.rideout.outbox.Worker#cron}.
     */
    String cron() default "";

    /** The time zone of {@link #cron}. It is not the JVM's by default, since all instances must agree on it. */
    String zone() default "UTC";
}
