package dev.rideout.spring.setup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rideout.Policy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

class SectionsTest {
    private static Sections sections(Map<String, Object> variables, Map<String, Object> file) {
        var environment = new StandardEnvironment();
        environment
                .getPropertySources()
                .replace("systemEnvironment", new SystemEnvironmentPropertySource("systemEnvironment", variables));
        environment.getPropertySources().addLast(new MapPropertySource("file", file));
        return new Sections(environment);
    }

    @Test
    void relaxedFormsReachTheirKeysAndVariablesWin() {
        Sections sections = sections(
                Map.of(
                        "RIDEOUT_JDBC_DEADLINE",
                        "7s",
                        "RIDEOUT_JDBC_RECONNECT_MAX_DELAY",
                        "2s",
                        "RIDEOUT_JDBC_MAXWAITING",
                        "4"),
                Map.of(
                        "rideout.jdbc.deadline",
                        "1s",
                        "rideout.jdbc.maxAttempts",
                        5,
                        "rideout.jdbc.open_after",
                        "${missing:3s}",
                        "rideout.jdbc.backoff[1]",
                        "2s",
                        "rideout.jdbc.backoff[0]",
                        "1s"));
        assertThat(sections.settings("rideout.jdbc", Policy.keys()))
                .isEqualTo(Map.of(
                        "deadline",
                        "7s",
                        "reconnect.max-delay",
                        "2s",
                        "max-waiting",
                        "4",
                        "max-attempts",
                        "5",
                        "open-after",
                        "3s",
                        "backoff",
                        "1s,2s"));
    }

    @Test
    void aVariableOverridesAnEntryThatKeepsItsSpelling() {
        Sections sections = sections(
                Map.of("RIDEOUT_DEPENDENCIES_CARDPAYMENTS_DEADLINE", "7s"),
                Map.of(
                        "rideout.dependencies.card-payments.deadline",
                        "1s",
                        "rideout.dependencies.bulkMail.deadline",
                        "2s"));
        assertThat(sections.names("rideout.dependencies")).containsExactly("bulkMail", "card-payments");
        assertThat(sections.policy("rideout.dependencies.card-payments").deadline())
                .hasSeconds(7);
        assertThat(sections.policy("rideout.dependencies.bulkMail").deadline()).hasSeconds(2);
    }

    @Test
    void theCommonJournalYieldsToASectionsOwn() {
        Sections sections = sections(Map.of(), Map.of("rideout.journal", "all.jsonl", "rideout.http.journal", "none"));
        assertThat(sections.policy("rideout.jdbc").journal()).contains(Path.of("all.jsonl"));
        assertThat(sections.policy("rideout.http").journal()).isEmpty();
    }

    @Test
    void aBadKeyOrValueIsRefusedByItsWholeName() {
        Map.of(
                        "rideout.http.max-atempts",
                        "Did you mean rideout.http.max-attempts?",
                        "rideout.http.service.a.endpoints",
                        "Did you mean rideout.http.services.a.endpoints?",
                        "rideout.http.deadline",
                        "expected a duration",
                        "rideout.http",
                        "Expected keys beneath it")
                .forEach((property, problem) -> assertThatThrownBy(() -> sections(Map.of(), Map.of(property, "soon"))
                                .policy("rideout.http", Policy.defaults(), Set.of("services.*")))
                        .hasMessageStartingWith(property + ": ")
                        .hasMessageContaining(problem));
    }

    @Test
    void aMisspeltSectionOrSwitchStopsStartUp() {
        var runner = new ApplicationContextRunner().withUserConfiguration(SetupAutoConfiguration.class);
        Map.of("rideout.enabled=nope", "true or false", "rideout.deadline=1s", "rideout.jdbc.deadline?")
                .forEach((setting, problem) -> runner.withPropertyValues(setting)
                        .run(context -> assertThat(context).getFailure().hasMessageContaining(problem)));
        runner.withPropertyValues("rideout.enabled=false", "rideout.deadline=1s")
                .run(context -> assertThat(context).hasNotFailed());
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void theReportNamesThePropertyAndItsLine(CapturedOutput output, @TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("application.yml"), "rideout:\n  journal: none\n  alert: x\n");
        assertThatThrownBy(() -> new SpringApplicationBuilder(SetupAutoConfiguration.class)
                        .web(WebApplicationType.NONE)
                        .run("--spring.config.location=" + file.toUri()))
                .isInstanceOf(BadSettingException.class);
        assertThat(output.getAll())
                .contains(
                        "APPLICATION FAILED TO START",
                        "Property: rideout.alert",
                        "application.yml] - 3:10",
                        "Did you mean rideout.alerts?");
    }
}
