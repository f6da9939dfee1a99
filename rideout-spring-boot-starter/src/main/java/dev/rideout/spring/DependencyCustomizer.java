package dev.rideout.spring;

import dev.rideout.Dependency;

/**
 * A bean that gives the dependencies under {@code rideout.dependencies} what properties can't: rules and a probe.
 *
 * <pre>{@code
 * DependencyCustomizer throttling =
 *         (name, builder) -> builder.onException(Throttled.class, e -> Failure.overloaded(e.retryAfter()));
 * }</pre>
 */
@FunctionalInterface
public interface DependencyCustomizer {
    /** Called once for each dependency, before it is built. */
    void customize(String name, Dependency.Builder builder);
}
