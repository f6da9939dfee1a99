package dev.rideout.cli.simulate;

import dev.rideout.cli.command.UsageException;
import dev.rideout.simulator.Candidate;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What to simulate, collected from a file and then from the flags. */
final class Plan {
    private static final int MOST_POLICIES = 12;

    private final Model model;
    private final Map<String, String> settings = new LinkedHashMap<>();
    private final List<Candidate> own = new ArrayList<>();
    private @Nullable List<Candidate> builtIn;

    Plan(Model model) {
        this.model = model;
    }

    Model model() {
        return model;
    }

    /** Returns the value as the results will spell it. */
    String set(String key, String text) {
        String value = model.read(key, text);
        settings.put(key, value);
        return value;
    }

    void compare(List<Candidate> chosen) {
        builtIn = chosen;
    }

    void add(Candidate candidate) {
        own.add(candidate);
    }

    Comparison run() {
        List<Candidate> all = new ArrayList<>(
                builtIn == null
                        ? model.usualRivals(settings).stream()
                                .map(model::builtIn)
                                .toList()
                        : builtIn);
        all.addAll(own);
        if (all.isEmpty() || all.size() > MOST_POLICIES) {
            throw new UsageException("A run compares 1 to " + MOST_POLICIES + " policies, but this one has "
                    + all.size() + ". Choose the built-in ones with compare.");
        }
        Set<String> names = new HashSet<>();
        for (Candidate candidate : all) {
            if (!names.add(candidate.name())) {
                throw new UsageException("Two policies are named " + candidate.name() + ". Rename or drop one.");
            }
        }
        return model.run(settings, all);
    }
}
