package dev.rideout.spring.remote;

import dev.rideout.Policy;
import dev.rideout.http.RideoutHttp;
import dev.rideout.http.Service;
import dev.rideout.spi.Settings;
import dev.rideout.spring.setup.BadSettingException;
import dev.rideout.spring.setup.Sections;
import java.net.URI;
import java.net.URISyntaxException;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;

/** Reads {@code rideout.http.*}. */
final class HttpSettings {
    static final String PREFIX = "rideout.http";
    static final Set<String> KEYS = Set.of("enabled", "generate-keys-for", "services.*");
    static final Set<String> SERVICE_KEYS = Set.of(
            "origin",
            "endpoints",
            "zones.*",
            "prefer-zone",
            "health-check.path",
            "health-check.every",
            "sticky-by",
            "slow-start");

    private final Sections sections;

    HttpSettings(Environment environment) {
        sections = new Sections(environment);
    }

    Policy policy() {
        return sections.policy(PREFIX, Policy.defaults(), KEYS);
    }

    RideoutHttp.Builder builder() {
        RideoutHttp.Builder http = RideoutHttp.builder().policy(policy());
        Set<String> keys = new HashSet<>(KEYS);
        keys.addAll(Policy.keys());
        new Section(PREFIX, sections.settings(PREFIX, keys)).origins("generate-keys-for", http::generateKeysFor);
        for (String name : sections.names(PREFIX + ".services")) {
            String prefix = PREFIX + ".services." + name;
            Sections.checked(prefix, () -> http.service(service(prefix, name)));
        }
        return http;
    }

    private Service service(String prefix, String name) {
        Section given = new Section(prefix, sections.settings(prefix, SERVICE_KEYS));
        Service.Builder service = Sections.checked(
                prefix + ".origin", () -> Service.at(uri(given.values.getOrDefault("origin", "http://" + name))));
        given.origins("endpoints", service::endpoint);
        Set<String> names = sections.names(prefix + ".zones");
        Section zones = new Section(prefix + ".zones", sections.settings(prefix + ".zones", names));
        names.forEach(zone -> zones.origins(zone, endpoint -> service.endpoint(endpoint, zone)));
        given.read("prefer-zone", service::preferZone);
        given.read("sticky-by", service::stickyBy);
        given.read("slow-start", text -> service.slowStart(Settings.duration("slow-start", text)));
        String every = given.values.get("health-check.every");
        if (every != null && !given.values.containsKey("health-check.path")) {
            throw new BadSettingException(prefix + ".health-check.every", "It needs a health-check.path beside it.");
        }
        Duration interval = Sections.checked(
                prefix + ".health-check.every",
                () -> Settings.duration("health-check.every", Objects.requireNonNullElse(every, "5s")));
        given.read("health-check.path", path -> service.healthCheck(path, interval));
        return service.build();
    }

    private static URI uri(String text) {
        try {
            return new URI(text.strip());
        } catch (URISyntaxException e) {
            // Its message quotes the text, which may hold a password.
            throw new IllegalArgumentException("Expected an origin such as https://example.com:8443");
        }
    }

    private record Section(String prefix, Map<String, String> values) {
        void read(String key, Function<String, ?> reader) {
            String text = values.get(key);
            if (text != null) {
                Sections.<Object>checked(prefix + "." + key, () -> reader.apply(text));
            }
        }

        void origins(String key, Consumer<URI> reader) {
            read(key, text -> {
                Arrays.stream(StringUtils.tokenizeToStringArray(text, ","))
                        .map(HttpSettings::uri)
                        .forEach(reader);
                return text;
            });
        }
    }
}
