package dev.rideout.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.testkit.Account;
import dev.rideout.testkit.DatabaseServer;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import java.util.regex.Pattern;

/** The configuration and the SQL of the manual's page on Kafka Connect. */
final class ConnectPage {
    private final String text;

    ConnectPage() throws IOException {
        text = Files.readString(Path.of("..", "docs", "kafka-connect.md"));
    }

    Properties connector(int port, Account account) throws IOException {
        Properties settings = new Properties();
        settings.load(new StringReader(block("properties", "connector.class")));
        settings.replace("database.hostname", DatabaseServer.HOST);
        settings.replace("database.port", Integer.toString(port));
        settings.replace("database.user", account.name());
        settings.replace("database.password", account.password());
        return settings;
    }

    /** The one block of SQL that holds these words. */
    String sql(String words) {
        return block("sql", words);
    }

    private String block(String language, String words) {
        List<String> blocks = Pattern.compile("```" + language + "\\R(.*?)```", Pattern.DOTALL)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .filter(block -> block.contains(words))
                .toList();
        assertThat(blocks).as("blocks with " + words).hasSize(1);
        return blocks.get(0);
    }
}
