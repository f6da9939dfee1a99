package dev.rideout.spring.remote;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Dependency;
import dev.rideout.spring.CallsDependency;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.web.service.annotation.GetExchange;
import org.springframework.web.service.registry.ImportHttpServices;

@Tag("boot4")
class ServiceGroupTest {
    interface Stock {
        @CallsDependency(value = "stock", idempotent = true)
        @GetExchange("/hang,503,200")
        String level();
    }

    @ImportHttpServices(group = "stock", types = Stock.class)
    static class Clients {}

    @Test
    void aGroupKeepsItsOwnTimeoutAndIsRetried() {
        try (Upstream upstream = new Upstream()) {
            Apps.runner()
                    .withUserConfiguration(Clients.class)
                    .withPropertyValues(
                            "spring.http.serviceclient.stock.base-url=" + upstream.url(""),
                            "spring.http.serviceclient.stock.read-timeout=1s",
                            "rideout.http.attempt-timeout=1h",
                            "rideout.http.max-attempts=10",
                            "rideout.dependencies.stock.max-attempts=1")
                    .run(context -> {
                        assertThat(context.getBean(Stock.class).level()).isEqualTo("ok");
                        assertThat(upstream.received("/hang,503,200")).hasSizeGreaterThanOrEqualTo(3);
                        assertThat(context.getBean(Dependency.class).circuit().succeeded())
                                .isOne();
                    });
        }
    }
}
