package dev.rideout.micrometer;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.lang.ref.Reference;
import java.util.function.DoubleSupplier;

/**
 * Registers meters that read our own numbers. Unlike counters that are incremented, two of these with one name never
 * add up in a registry, and a registry that joins a composite late gets the whole count.
 *
 * @param owner lives for as long as the registry has one of these meters
 */
record Meters(MeterRegistry registry, Tags common, Object owner) {
    Meter counter(Metric meter, Tags tags, DoubleSupplier count) {
        // A registry holds the object weakly and the function strongly.
        return FunctionCounter.builder(meter.id, this, unused -> read(count))
                .description(meter.meaning)
                .baseUnit(meter.unit)
                .tags(common.and(tags))
                .register(registry);
    }

    Meter gauge(Metric meter, Tags tags, DoubleSupplier value) {
        return Gauge.builder(meter.id, () -> read(value))
                .description(meter.meaning)
                .baseUnit(meter.unit)
                .tags(common.and(tags))
                .register(registry);
    }

    private double read(DoubleSupplier value) {
        try {
            return value.getAsDouble();
        } finally {
            Reference.reachabilityFence(owner);
        }
    }
}
