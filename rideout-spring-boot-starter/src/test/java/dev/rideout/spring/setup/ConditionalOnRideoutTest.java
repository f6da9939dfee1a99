package dev.rideout.spring.setup;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;

class ConditionalOnRideoutTest {
    private final ApplicationContextRunner runner = new ApplicationContextRunner().withUserConfiguration(Part.class);

    @Test
    void aPartIsOnByDefault() {
        runner.run(context -> assertThat(context).hasSingleBean(Part.class));
    }

    @Test
    void oneSwitchTurnsItOff() {
        runner.withPropertyValues("rideout.enabled=false")
                .run(context -> assertThat(context).doesNotHaveBean(Part.class));
    }

    @ConditionalOnRideout
    static class Part {}
}
