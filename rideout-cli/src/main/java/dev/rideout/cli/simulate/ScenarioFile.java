package dev.rideout.cli.simulate;

import dev.rideout.cli.command.Terminal;
import dev.rideout.cli.yaml.Document;
import dev.rideout.cli.yaml.Value;
import dev.rideout.simulator.Candidate;
import dev.rideout.simulator.Contention;
import dev.rideout.simulator.Scenario;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a scenario file. Each value is checked where it stands, so that an error has its line. */
final class ScenarioFile {
    private static final int LONGEST_NAME = 32;
    private static final List<String> KEYS = Stream.of(
                    List.of("scenario", "compare", "policies"), Scenario.KEYS, Contention.KEYS)
            .flatMap(List::stream)
            .toList();

    private ScenarioFile() {}

    /** The {@code scenario} that a flag names, if any, overrides the file's. */
    static Plan read(Path file, Terminal terminal, @Nullable String scenario) {
        Value.Section top = Document.read(file, terminal.environment(), "a key, such as 'clients: 500'")
                .section(KEYS);
        Model written =
                top.optional("scenario").map(name -> name.as(Model::named)).orElse(Model.OUTAGE);
        var plan = new Plan(scenario == null ? written : Model.named(scenario));
        top.entries().forEach((key, value) -> {
            switch (key) {
                case "scenario" -> {}
                case "compare" ->
                    plan.compare(value.list().stream()
                            .map(name -> name.as(plan.model()::builtIn))
                            .toList());
                case "policies" -> value.entries().forEach((name, policy) -> plan.add(candidate(name, policy)));
                default -> value.as(text -> plan.set(key, text));
            }
        });
        return plan;
    }

    private static Candidate candidate(String name, Value policy) {
        if (name.length() > LONGEST_NAME) {
            throw policy.error("A policy's name has up to " + LONGEST_NAME + " characters.");
        }
        return Candidate.of(name, policy.policy());
    }
}
