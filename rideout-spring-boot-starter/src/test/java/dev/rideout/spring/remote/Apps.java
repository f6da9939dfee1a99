package dev.rideout.spring.remote;

import java.util.stream.Stream;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.ssl.SslAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.util.ClassUtils;

/** Contexts with Boot's HTTP clients and this part of Rideout, and nothing else. */
final class Apps {
    private Apps() {}

    static ApplicationContextRunner runner() {
        Class<?>[] boot = Stream.of(
                        "autoconfigure.http.client.HttpClientAutoConfiguration",
                        "autoconfigure.web.client.RestClientAutoConfiguration",
                        "http.client.autoconfigure.HttpClientAutoConfiguration",
                        "http.client.autoconfigure.imperative.ImperativeHttpClientAutoConfiguration",
                        "http.client.autoconfigure.service.HttpServiceClientPropertiesAutoConfiguration",
                        "restclient.autoconfigure.RestClientAutoConfiguration",
                        "restclient.autoconfigure.service.HttpServiceClientAutoConfiguration")
                .map(name -> "org.springframework.boot." + name)
                .filter(name -> ClassUtils.isPresent(name, null))
                .map(name -> ClassUtils.resolveClassName(name, null))
                .toArray(Class<?>[]::new);
        return new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(boot))
                .withConfiguration(AutoConfigurations.of(
                        SslAutoConfiguration.class, HttpAutoConfiguration.class, DependenciesAutoConfiguration.class))
                .withPropertyValues("rideout.http.initial-delay=1ms", "rideout.http.open-after-failures=100")
                .withPropertyValues(client("factory=jdk"));
    }

    /** A setting of Boot's HTTP clients, under the names that Boot 3 and Boot 4 give it. */
    static String[] client(String setting) {
        return new String[] {
            "spring.http.client." + setting,
            "spring.http.clients." + (setting.startsWith("factory") ? "imperative." : "") + setting
        };
    }
}
