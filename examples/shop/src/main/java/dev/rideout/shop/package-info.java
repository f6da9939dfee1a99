/**
 * An order service. An order is taken by {@code Orders}, charged by {@code Billing} and shipped by {@code Shipping}, and
 * each step tells the next through the outbox.
 */
@NullMarked
package dev.rideout.shop;

import org.jspecify.annotations.NullMarked;
