package dev.rideout.compatibility.boot3;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.kafka.common.utils.AppInfoParser;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringBootVersion;
import org.springframework.core.SpringVersion;

/** On newer libraries, every other test here would pass and prove nothing. */
class VersionsTest {
    @Test
    void theClassPathHoldsBoot35() {
        assertThat(SpringBootVersion.getVersion()).startsWith("3.5.");
        assertThat(SpringVersion.getVersion()).startsWith("6.2.");
    }

    @Test
    void noModuleOfBoot4ComesAlongWithTheStarter() {
        assertThat(System.getProperty("java.class.path"))
                .containsPattern("spring-boot-autoconfigure-3\\.5\\.")
                .doesNotContainPattern("spring-boot[-a-z]*-4\\.");
    }

    @Test
    void theClientsAreThoseThatBoot35Manages() {
        assertThat(AppInfoParser.getVersion()).startsWith("3.9.");
        assertThat(new org.mariadb.jdbc.Driver().getMajorVersion()).isEqualTo(3);
    }
}
