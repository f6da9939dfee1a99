package dev.rideout.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.rideout.cli.command.Terminal;
import dev.rideout.testkit.DatabaseServer;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** One finished run of the command. */
public record Run(int exit, String out, String err) {

    public static Run of(String... args) {
        return with(Map.of(), prompt -> Optional.empty(), args);
    }

    /** Runs as the server's ordinary user, with the password in the environment. */
    public static Run on(DatabaseServer server, String url, String... args) {
        return with(
                Map.of("RIDEOUT_PASSWORD", server.user().password()),
                prompt -> Optional.empty(),
                Stream.concat(
                                Stream.of(args),
                                Stream.of("--url", url, "--user", server.user().name()))
                        .toArray(String[]::new));
    }

    public static Run with(Map<String, String> environment, Function<String, Optional<String>> ask, String... args) {
        var out = new StringWriter();
        var err = new StringWriter();
        int exit = Main.run(new Terminal(new PrintWriter(out), new PrintWriter(err), environment, ask), args);
        return new Run(exit, out.toString(), err.toString());
    }

    public Run exited(int expected) {
        assertThat(exit).as("exit code after%n%s%s", err, out).isEqualTo(expected);
        return this;
    }

    /** Asserts exit code 2, no result and one line of error, which it returns. */
    public String refusal() {
        exited(2);
        assertThat(out).isEmpty();
        assertThat(err).hasLineCount(1).startsWith("rideout: ").doesNotContain("Exception");
        return err;
    }

    public JsonNode json() throws JsonProcessingException {
        return new ObjectMapper()
                .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
                .readTree(out);
    }
}
