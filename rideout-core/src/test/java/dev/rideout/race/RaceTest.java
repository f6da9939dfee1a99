package dev.rideout.race;

import static org.jetbrains.lincheck.datastructures.ManagedStrategyGuaranteeKt.forClasses;

import dev.rideout.spi.PlacesModel;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jetbrains.kotlinx.lincheck.Actor;
import org.jetbrains.kotlinx.lincheck.execution.ExecutionScenario;
import org.jetbrains.lincheck.datastructures.ModelCheckingOptions;
import org.jetbrains.lincheck.datastructures.verifier.EpsilonVerifier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Lincheck switches threads at each access to shared memory in the production classes, and prints the steps that break
 * a model's promises. Each model gets its first scenario; with {@code -Draces=N}, all of them and N seeded ones.
 */
@Timeout(value = 1, unit = TimeUnit.HOURS)
class RaceTest {
    private static final int GENERATED = Integer.getInteger("races", 0);
    private static final int INTERLEAVINGS = GENERATED == 0 ? 30 : 300;
    /** Immutable, or used only under the clock's lock. Switching inside them would spend interleavings for nothing. */
    private static final String[] UNSHARED = {
        "dev.rideout.Policy",
        "dev.rideout.Backoff",
        "dev.rideout.spi.Causes",
        "dev.rideout.spi.Settings",
        "dev.rideout.testkit.clock.Agenda"
    };

    @Test
    void theBulkheadKeepsItsLimitAndLosesNeitherAPlaceNorAWaiter() {
        check(
                BulkheadModel.class,
                "ask: leave | ask",
                "leave: ask | ask",
                "ask ask: leave | withdraw",
                "ask ask: leave | expire");
    }

    @Test
    void aPlaceThatMovesBetweenStripesIsStillFound() {
        check(PlacesModel.class, "seek: seek | move");
    }

    @Test
    void withAProbeTheRampKeepsItsLimitAndAnOrderHolds() {
        check(
                GateModel.Probed.class,
                "tick ask: lose | forceOpen",
                "tick ask: ask | ask",
                "tick ask ask: succeed succeed | ask",
                "tick ask ask ask: succeed | withdraw",
                "ask: tick | forceOpen",
                "withdraw: ask | forceClosed");
    }

    @Test
    void withoutAProbeThereIsOneTrialAndOneAlert() {
        check(
                GateModel.Unprobed.class,
                "tick: ask | ask",
                "tick ask: fail | forceClosed",
                "forceClosed unforce ask ask: fail | fail");
    }

    /** A scenario names a model's operations: those that come first, then those of each thread. */
    private static void check(Class<? extends Model> model, String... scenarios) {
        ModelCheckingOptions options = new ModelCheckingOptions()
                .iterations(GENERATED)
                .invocationsPerIteration(INTERLEAVINGS)
                .actorsBefore(5)
                .threads(3)
                .actorsPerThread(2)
                .actorsAfter(0)
                .verifier(EpsilonVerifier.class)
                .minimizeFailedScenario(false)
                .addGuarantee(forClasses(UNSHARED).allMethods().ignore());
        // A busy machine could pass the usual 20 s while classes are instrumented. The setter has no public form.
        options.invocationTimeout$lincheck(TimeUnit.MINUTES.toMillis(3));
        for (String scenario : Arrays.copyOf(scenarios, GENERATED == 0 ? 1 : scenarios.length)) {
            List<List<Actor>> parts = Arrays.stream(scenario.split(": | \\| "))
                    .map(part -> Arrays.stream(part.split(" "))
                            .map(name -> actor(model, name))
                            .toList())
                    .toList();
            options.addCustomScenario(new ExecutionScenario(
                    parts.get(0), parts.subList(1, parts.size()), List.of(), actor(model, "validate")));
        }
        options.check(model);
    }

    private static Actor actor(Class<?> model, String name) {
        Method method = Arrays.stream(model.getMethods())
                .filter(candidate -> candidate.getName().equals(name))
                .findAny()
                .orElseThrow();
        return new Actor(method, List.of());
    }
}
