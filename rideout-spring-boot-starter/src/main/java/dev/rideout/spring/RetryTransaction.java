package dev.rideout.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs a {@code @Transactional} method again, in a fresh transaction, after a deadlock, a lock timeout, a serialization
 * failure or a refused replay, until the database's deadline. It does nothing inside another transaction, and never runs a
 * method again once anything in it may have been committed. On a class, it covers the methods that start a transaction.
 *
 * <p>Entities among the arguments are put back as they were before each new attempt. If the arguments can't be, the caller
 * gets the failure. A method that it can't serve stops start-up.
 *
 * <pre>{@code
 * @RetryTransaction
 * @Transactional
 * public Order place(Cart cart) {
 *     return orders.save(Order.of(cart));
 * }
 * }</pre>
 */
@Target({ElementType.METHOD, ElementType.TYPE})
@Retention(RetentionPolicy.RUNTIME)
@Inherited
@Documented
public @interface RetryTransaction {}
