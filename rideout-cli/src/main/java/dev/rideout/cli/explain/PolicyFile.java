package dev.rideout.cli.explain;

import dev.rideout.cli.command.UsageException;
import dev.rideout.cli.explain.FlatFile.Entry;
import dev.rideout.jdbc.RideoutDriver;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Finds the policy in a file: one that holds nothing else, or an application's. It refuses to guess between two. */
final class PolicyFile {
    private static final String PREFIX = "rideout.";
    private static final int DEEPEST_VARIABLE = 5;
    private static final int LONGEST_VALUE = 100_000;

    /** The second wins, as it does in Spring Boot, which binds it last. */
    private static final List<Pattern> SPRING_URLS = List.of(
            Pattern.compile("(?i)spring\\.datasource\\.url"),
            Pattern.compile("(?i)spring\\.datasource\\.hikari\\.jdbc[-_]?url"));

    /** Keys that HikariCP hands to the driver as connection properties. */
    private static final Pattern PASSED_ON = Pattern.compile(
            "(?i)(?:spring\\.datasource\\.hikari\\.data[-_]?source[-_]?properties|dataSource)[.\\[]rideout\\.(.*?)]?");

    /** Takes Spring's form of a default and the relay file's. */
    private static final Pattern VARIABLE = Pattern.compile("\\$\\{([\\w.-]+)(?::-?([^{}]*))?}");

    private final Path file;
    private final Map<String, Entry> entries;
    private final Map<String, String> environment;
    private final Source source;
    private final Map<String, Entry> taken = new HashMap<>();

    PolicyFile(Path file, Map<String, String> environment, Source source) {
        this.file = file;
        this.entries = FlatFile.read(file);
        this.environment = environment;
        this.source = source;
    }

    /**
     * @param urlGiven whether {@code --url} takes the place of the file's URL
     * @param name which of the starter's dependencies or data sources is meant
     */
    void read(boolean urlGiven, @Nullable String name) {
        boolean database = source.subject() == Subject.DATABASE;
        List<Entry> prefixed = entries.values().stream()
                .filter(entry -> entry.key().toLowerCase(Locale.ROOT).startsWith(PREFIX))
                .toList();
        Optional<Entry> spring = springUrl();
        List<Entry> urls =
                entries.values().stream().filter(PolicyFile::holdsUrl).toList();
        boolean hasUrl = spring.isPresent() || !urls.isEmpty();
        var starter = new StarterKeys(file, prefixed, this::text, source);
        boolean onlyJournal = !prefixed.isEmpty() && prefixed.stream().allMatch(StarterKeys::isJournal);
        if (starter.arePresent()
                || (onlyJournal
                        && spring.isPresent()
                        && urls.isEmpty()
                        && !text(spring.get()).contains("${"))) {
            readStarter(starter, name, spring.filter(url -> database && !urlGiven && StarterKeys.isUsualBean(name)));
            return;
        }
        if (name != null) {
            throw new UsageException(file + ": --name needs rideout.dependencies or rideout.datasources in the file.");
        }
        if (!hasUrl && prefixed.isEmpty() && passedOn().isEmpty()) {
            readPlain();
            return;
        }
        refusePlainKeys();
        if (!database && prefixed.isEmpty()) {
            throw new UsageException(file + ": The file has a database's settings, and no rideout. keys for "
                    + source.subject().phrase() + ". Leave out --for.");
        }
        if (database && spring.isPresent()) {
            prefixed.forEach(entry -> source.note(entry.place() + ": " + name(entry)
                    + " is not counted, since Spring doesn't hand it to the driver. Put it in the URL."));
        } else {
            prefixed.forEach(entry -> take(entry.key().substring(PREFIX.length()), entry));
        }
        if (database) {
            takePassedOn();
            if (hasUrl && !urlGiven) {
                readUrl(spring.orElseGet(() -> only(urls)), urls);
            }
        }
    }

    private void readStarter(StarterKeys starter, @Nullable String name, Optional<Entry> spring) {
        Optional<Entry> off = starter.read(name);
        String url = spring.map(this::text).orElse("");
        if (off.isPresent() && !Source.isRideoutUrl(url)) {
            throw new UsageException(
                    off.get().place() + ": " + name(off.get()) + " is false, so no policy is in force.");
        }
        if (source.subject() == Subject.DATABASE && StarterKeys.isUsualBean(name)) {
            takePassedOn();
        }
        spring.ifPresent(entry -> {
            if (url.startsWith("${")) {
                source.note(entry.place()
                        + ": The URL needs a variable that is not set here, so any settings in it are not counted.");
            } else if (url.matches("(?is)jdbc:(rideout:)?(postgresql|mariadb|mysql|h2):.*")) {
                source.putUrl(url.replaceFirst("(?i)^jdbc:(rideout:)?", "jdbc:rideout:"), entry.place());
            } else {
                throw new UsageException(entry.place()
                        + ": The starter protects PostgreSQL, MariaDB, MySQL and H2, so no policy is in force for "
                        + name(entry) + ".");
            }
        });
    }

    private void readPlain() {
        if (entries.isEmpty()) {
            throw new UsageException(file + ": The file holds no settings.");
        }
        if (entries.keySet().stream().anyMatch(key -> key.startsWith("spring."))) {
            throw new UsageException(file + ": The file has neither spring.datasource.url nor any rideout. key."
                    + " Name the profile's own file, or give the URL with --url.");
        }
        for (Entry entry : entries.values()) {
            // A line on its own may be the rest of a password.
            if (entry.text().isEmpty() && !RideoutDriver.keys().contains(entry.key())) {
                throw new UsageException(entry.place() + ": A key has no value.");
            }
            take(entry.key(), entry);
        }
    }

    private void refusePlainKeys() {
        for (Entry entry : entries.values()) {
            if (RideoutDriver.keys().contains(entry.key())) {
                throw new UsageException(
                        entry.place() + ": Is " + entry.key() + " Rideout's or the application's? Beside a URL"
                                + " or other rideout. keys, write it as " + PREFIX + entry.key() + ".");
            }
        }
    }

    private void readUrl(Entry chosen, List<Entry> urls) {
        String url = text(chosen);
        if (url.startsWith("${") || url.matches("(?s).*[?&;]\\$\\{.*")) {
            throw new UsageException(chosen.place() + ": " + name(chosen)
                    + " needs a variable that is not set here. Set it, or give the URL with --url.");
        }
        if (!Source.isRideoutUrl(url)) {
            throw new UsageException(chosen.place() + ": " + name(chosen)
                    + " doesn't start with jdbc:rideout:, so no policy is in force for it."
                    + " If the application has the Spring Boot starter, say so with rideout.enabled=true.");
        }
        source.putUrl(url, chosen.place());
        urls.stream()
                .filter(other -> !other.equals(chosen))
                .forEach(other -> source.note(other.place() + ": " + name(other)
                        + " is not counted. This is the policy of " + name(chosen) + "."));
    }

    private Entry only(List<Entry> urls) {
        if (urls.size() > 1) {
            throw new UsageException(file + ": Which database? There are jdbc:rideout: URLs in "
                    + urls.stream().limit(5).map(PolicyFile::name).collect(Collectors.joining(" and "))
                    + ". Give one with --url.");
        }
        return urls.get(0);
    }

    private Optional<Entry> springUrl() {
        return SPRING_URLS.stream()
                .flatMap(key -> entries.values().stream()
                        .filter(entry -> key.matcher(entry.key()).matches()))
                .reduce((first, second) -> second);
    }

    private List<Entry> passedOn() {
        return entries.values().stream()
                .filter(entry -> PASSED_ON.matcher(entry.key()).matches())
                .toList();
    }

    private void takePassedOn() {
        passedOn().forEach(entry -> take(PASSED_ON.matcher(entry.key()).replaceFirst("$1"), entry));
    }

    private static boolean holdsUrl(Entry entry) {
        return Source.isRideoutUrl(entry.text().replaceFirst("^\\$\\{[\\w.-]+:-?", ""));
    }

    private void take(String typed, Entry entry) {
        String key = typed.toLowerCase(Locale.ROOT);
        Entry other = taken.put(key, entry);
        if (other != null && !other.text().equals(entry.text())) {
            throw new UsageException(
                    entry.place() + ": " + name(entry) + " and " + name(other) + " disagree. Keep one.");
        }
        source.put(key, text(entry), entry.place());
    }

    private String text(Entry entry) {
        if (entry.repeated()) {
            throw new UsageException(
                    entry.place() + ": " + name(entry) + " is given twice, with different values. Keep one.");
        }
        String text = entry.text();
        for (int depth = 0; depth < DEEPEST_VARIABLE; depth++) {
            var filled = new StringBuilder();
            Matcher use = VARIABLE.matcher(text);
            while (use.find()) {
                use.appendReplacement(filled, Matcher.quoteReplacement(variable(use)));
                if (filled.length() > LONGEST_VALUE) {
                    throw new UsageException(entry.place() + ": With its variables filled in, " + name(entry)
                            + " passes " + LONGEST_VALUE + " characters.");
                }
            }
            text = use.appendTail(filled).toString();
        }
        return text;
    }

    /** One that is not set stays as it is: it may stand for a password, which nothing here needs. */
    private String variable(MatchResult use) {
        String name = use.group(1);
        String value = environment.get(name);
        Entry key = entries.get(name);
        if (value != null) {
            return value;
        } else if (key != null) {
            return key.text();
        } else if (use.group(2) == null) {
            return use.group();
        }
        source.note("The variable " + name + " is not set here, so its default is counted.");
        return use.group(2);
    }

    private static String name(Entry entry) {
        return entry.key().matches("[\\w.\\[\\]-]+") ? entry.key() : "a key with odd characters";
    }
}
