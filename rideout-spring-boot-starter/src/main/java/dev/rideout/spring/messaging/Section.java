package dev.rideout.spring.messaging;

import dev.rideout.Policy;
import dev.rideout.spi.Settings;
import dev.rideout.spring.setup.BadSettingException;
import dev.rideout.spring.setup.Sections;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;

/** The checked settings under one prefix. Whatever is wrong with a value is blamed on its whole property. */
final class Section {
    private final Environment environment;
    private final String prefix;
    private final Map<String, String> values;

    Section(Environment environment, String prefix, String... keys) {
        this.environment = environment;
        this.prefix = prefix;
        values = new Sections(environment).settings(prefix, Set.of(keys));
    }

    /** The section of a map's entry. A name such as {@code mail.send} is found under {@code mail-send}. */
    static Section named(Environment environment, String map, String name, String... keys) {
        return new Section(environment, map + "." + name.replaceAll("[^A-Za-z0-9]+", "-"), keys);
    }

    String prefix() {
        return prefix;
    }

    Map<String, String> values() {
        return values;
    }

    Optional<String> text(String key) {
        return Optional.ofNullable(values.get(key));
    }

    /** Hands over the value, if there is one. */
    void with(String key, Consumer<String> use) {
        read(key, text -> {
            use.accept(text);
            return text;
        });
    }

    <T> Optional<T> read(String key, Function<String, T> reader) {
        return text(key).map(text -> Sections.checked(prefix + "." + key, () -> reader.apply(text)));
    }

    void duration(String key, Consumer<Duration> use) {
        with(key, text -> use.accept(DurationStyle.detectAndParse(text)));
    }

    String choice(String key, String usual, String... others) {
        List<String> all = Stream.concat(Stream.of(usual), Stream.of(others)).toList();
        return read(
                        key,
                        text -> all.stream()
                                .filter(word -> Sections.uniform(word).equals(Sections.uniform(text)))
                                .findFirst()
                                .orElseThrow(() -> Settings.invalid(key, text, String.join(" or ", all))))
                .orElse(usual);
    }

    boolean flag(String key, boolean usual) {
        return Boolean.parseBoolean(choice(key, String.valueOf(usual), String.valueOf(!usual)));
    }

    Policy policy() {
        return new Sections(environment).policy(prefix + ".policy");
    }

    /** A nested map whose keys are somebody else's, and so stay as they are spelt. */
    Map<String, String> map(String key) {
        return map(environment, prefix + "." + key);
    }

    static Map<String, String> map(Environment environment, String property) {
        return Binder.get(environment)
                .bind(ConfigurationPropertyName.adapt(property, '.'), Bindable.mapOf(String.class, String.class))
                .orElseGet(Map::of);
    }

    BadSettingException bad(String key, String problem) {
        return new BadSettingException(prefix + "." + key, problem);
    }

    static int number(String text) {
        if (!text.matches("\\d{1,9}")) {
            throw new IllegalArgumentException("Expected a whole number, not " + Settings.quote(text));
        }
        return Integer.parseInt(text);
    }

    static List<String> list(String text) {
        return List.of(StringUtils.tokenizeToStringArray(text, ","));
    }
}
