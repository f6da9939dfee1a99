package dev.rideout.shop;

import java.util.UUID;

record OrderPlaced(UUID order, long cents) {
    static final String TOPIC = "placed-orders";
}
