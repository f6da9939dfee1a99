package dev.rideout.cli.explain;

import dev.rideout.cli.command.UsageException;
import dev.rideout.spi.Settings;
import java.util.Arrays;

/** What a policy guards. The same keys act differently for each. */
enum Subject {
    DATABASE("a database"),
    HTTP("an HTTP upstream"),
    OTHER("a dependency other than a database");

    private final String phrase;

    Subject(String phrase) {
        this.phrase = phrase;
    }

    static Subject named(String word) {
        return Arrays.stream(values())
                .filter(subject -> subject.word().equals(word))
                .findAny()
                .orElseThrow(() ->
                        new UsageException("--for takes http, database or other, not " + Settings.quote(word) + "."));
    }

    String word() {
        return Settings.word(this);
    }

    String phrase() {
        return phrase;
    }
}
