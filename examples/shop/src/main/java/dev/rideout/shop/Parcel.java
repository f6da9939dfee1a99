package dev.rideout.shop;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.Table;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

@Entity
@Table(name = "parcels")
class Parcel {
    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    @Nullable
    Long id;

    UUID orderId;

    @SuppressWarnings("NullAway.Init") // JPA sets the fields.
    protected Parcel() {}

    Parcel(UUID orderId) {
        this.orderId = orderId;
    }
}
