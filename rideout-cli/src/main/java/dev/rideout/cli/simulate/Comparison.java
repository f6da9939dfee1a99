package dev.rideout.cli.simulate;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.rideout.Policy;
import dev.rideout.cli.command.Table;
import dev.rideout.simulator.Candidate;
import dev.rideout.simulator.page.Page;
import java.io.PrintWriter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The results of several policies in one scenario. JSON's field names are a contract, so they are spelled out. */
sealed interface Comparison permits OutageComparison, ContentionComparison {
    /** The scenario, in a few lines. */
    List<String> story();

    List<String> header();

    List<List<String>> rows();

    /** What the columns mean. */
    List<String> legend();

    ObjectNode json();

    Page page();

    default void print(PrintWriter out) {
        story().forEach(out::println);
        out.println();
        Table table = Table.ofFigures().row(header());
        rows().forEach(table::row);
        table.print(out);
        out.println();
        legend().forEach(out::println);
    }

    static ObjectNode json(String scenario, Map<String, String> settings) {
        ObjectNode json = JsonNodeFactory.instance.objectNode().put("scenario", scenario);
        settings.forEach(json.putObject("settings")::put);
        return json;
    }

    /** Adds a policy to {@code policies}, and returns its entry. */
    static ObjectNode entry(ObjectNode json, Candidate candidate) {
        ObjectNode entry = json.withArrayProperty("policies").addObject().put("name", candidate.name());
        given(candidate.policy()).forEach(entry.putObject("settings")::put);
        return entry;
    }

    /** Ends a page with what it takes to make it again. */
    static Page withSources(Page page, String scenario, Map<String, String> settings, List<Candidate> candidates) {
        return page.heading("The policies")
                .table(
                        List.of("policy", "settings, other than the defaults"),
                        candidates.stream()
                                .map(candidate ->
                                        List.of(candidate.name(), joined(given(candidate.policy()), "=", ", ")))
                                .toList())
                .heading("The scenario, as a file")
                .code("scenario: " + scenario + "\n" + joined(settings, ": ", "\n"));
    }

    @SuppressWarnings("AnnotateFormatMethod") // The annotation is not among our dependencies.
    static String format(String pattern, @Nullable Object... values) {
        return String.format(Locale.ROOT, pattern, values);
    }

    private static String joined(Map<String, String> settings, String within, String between) {
        return settings.isEmpty()
                ? "none"
                : settings.entrySet().stream()
                        .map(setting -> setting.getKey() + within + setting.getValue())
                        .collect(Collectors.joining(between));
    }

    private static Map<String, String> given(Policy policy) {
        Map<String, String> given = new LinkedHashMap<>(policy.settings());
        given.keySet().removeIf(key -> !policy.isSet(key));
        return given;
    }
}
