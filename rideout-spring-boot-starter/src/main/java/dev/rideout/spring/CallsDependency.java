package dev.rideout.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs a bean's method as one call to a dependency under {@code rideout.dependencies}, with its retries, circuit and
 * bulkhead. A method that returns a {@code CompletionStage} is judged by how the stage completes.
 *
 * <pre>
 * &#64;CallsDependency(value = "payments", idempotent = true)
 * public Receipt fetch(String id) { return client.fetch(id); }
 * </pre>
 *
 * <p>On a class or an interface it holds for every public method that has no annotation of its own. A method that it
 * can't serve stops start-up.
 *
 * <p>After an attempt whose transaction was rolled back, the arguments are treated as by {@link RetryTransaction}.
 */
@Documented
@Target({ElementType.METHOD, ElementType.TYPE})
@Retention(RetentionPolicy.RUNTIME)
public @interface CallsDependency {
    /** The dependency's name. One that isn't configured stops start-up. */
    String value();

    /** Whether the method is safe to run twice. If not, it runs again only after a failure that proves it had no effect. */
    boolean idempotent() default false;
}
