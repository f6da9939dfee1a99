package dev.rideout.shop;

import java.util.UUID;

record OrderPaid(UUID order) {
    static final String TOPIC = "paid-orders";
}
