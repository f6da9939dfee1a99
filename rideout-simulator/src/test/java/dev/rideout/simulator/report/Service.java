package dev.rideout.simulator.report;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.CircuitHandle;
import dev.rideout.CircuitState;
import dev.rideout.Circuits;
import dev.rideout.Event;
import dev.rideout.Policy;
import dev.rideout.spi.Deadline;
import dev.rideout.spi.Gate;
import dev.rideout.testkit.clock.VirtualClock;
import java.net.ConnectException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Random;
import java.util.function.BiFunction;

/** A process with a real circuit and the real journal writer, on the virtual clock. It makes 20 calls a second. */
final class Service {
    static final Instant ORIGIN = Instant.parse("2026-03-04T05:06:07Z");

    private static final Duration GAP = Duration.ofMillis(50);

    private final VirtualClock clock = new VirtualClock(ORIGIN);
    private final Circuits circuits = new Circuits();
    private final Gate gate;
    private long upAt;

    private Service(Path journal, String name, boolean database, String... settings) {
        Policy.Builder builder = Policy.builder().set("journal", journal.toString());
        for (String setting : settings) {
            builder.set(setting.substring(0, setting.indexOf('=')), setting.substring(setting.indexOf('=') + 1));
        }
        Gate.Builder gate = database
                ? Gate.builder(name, builder.build().forDatabase())
                        .kind(CircuitHandle.Kind.JDBC)
                        .probe(this::probe)
                : Gate.builder(name, builder.build());
        this.gate = gate.clock(clock).random(new Random(1)).listener(circuits).build();
    }

    static Service database(Path journal, String name, String... settings) {
        return new Service(journal, name, true, settings);
    }

    static Service withoutProbe(Path journal, String name, String... settings) {
        return new Service(journal, name, false, settings);
    }

    private void probe() throws ConnectException {
        if (clock.nanoTime() < upAt) {
            throw new ConnectException();
        }
    }

    Service idle(long millis) {
        clock.advance(Duration.ofMillis(millis));
        return this;
    }

    /** The server goes away now, for this long. */
    Service lose(long millis) {
        upAt = clock.nanoTime() + Duration.ofMillis(millis).toNanos();
        return this;
    }

    Service work(long millis) {
        for (long spent = 0; spent < millis; spent += GAP.toMillis()) {
            var unused = gate.admit(Deadline.after(clock, Duration.ofMinutes(5)))
                    .thenAccept(permit -> {
                        if (clock.nanoTime() < upAt) {
                            permit.unreachable(new ConnectException());
                        } else {
                            permit.succeeded();
                        }
                    });
            clock.advance(GAP);
        }
        return this;
    }

    /** An outage, and the calls that see it through. */
    Service outage(long millis) {
        lose(millis).work(millis);
        for (int calls = 0; calls < 2000 && gate.state() != CircuitState.CLOSED; calls++) {
            work(GAP.toMillis());
        }
        assertThat(gate.state()).isEqualTo(CircuitState.CLOSED);
        return this;
    }

    Service emit(BiFunction<String, Instant, Event> event) {
        gate.emit(event.apply(gate.name(), clock.now()));
        clock.runDue();
        return this;
    }

    Service force(CircuitHandle.Force force) {
        circuits.all().get(0).force(force);
        clock.runDue();
        return this;
    }
}
