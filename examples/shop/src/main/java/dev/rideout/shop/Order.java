package dev.rideout.shop;

import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import jakarta.persistence.Id;
import jakarta.persistence.Table;
import jakarta.persistence.Version;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

@Entity
@Table(name = "orders")
class Order {
    enum Status {
        PLACED,
        DECLINED,
        PAID,
        SHIPPED
    }

    @Id
    private UUID id;

    @Version
    private @Nullable Long version;

    private String item;
    private long cents;

    @Enumerated(EnumType.STRING)
    private Status status = Status.PLACED;

    private @Nullable String charge;

    @SuppressWarnings("NullAway.Init") // JPA sets the fields.
    protected Order() {}

    Order(UUID id, String item, long cents) {
        this.id = id;
        this.item = item;
        this.cents = cents;
    }

    boolean awaitsPayment() {
        return status == Status.PLACED;
    }

    void pay(String charge) {
        this.charge = charge;
        status = Status.PAID;
    }

    void decline() {
        status = Status.DECLINED;
    }

    void ship() {
        status = Status.SHIPPED;
    }

    View view() {
        return new View(id, item, cents, status, charge);
    }

    record View(
            UUID id,
            String item,
            long cents,
            Status status,
            @Nullable String charge) {}
}
