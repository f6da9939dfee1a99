package dev.rideout.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs the jobs of one type, at least once each.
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
}
