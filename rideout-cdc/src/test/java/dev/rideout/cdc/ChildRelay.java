package dev.rideout.cdc;

import dev.rideout.outbox.Outbox;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Subscription;
import java.io.IOException;
import java.nio.file.Path;
import javax.sql.DataSource;

/** A relay in a process of its own, with a small heap and Debezium's log on. It ends when its input does. */
final class ChildRelay {
    private ChildRelay() {}

    static Process start(Site site, Path log) throws IOException {
        ProcessBuilder command = new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx160m",
                "-XX:+ExitOnOutOfMemoryError",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Dorg.slf4j.simpleLogger.defaultLogLevel=info",
                ChildRelay.class.getName(),
                site.url());
        command.environment().put("CLASSPATH", System.getProperty("java.class.path"));
        command.environment().put("PASSWORD", site.server().user().password());
        return command.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    }

    public static void main(String[] arguments) throws Exception {
        String url = arguments[0];
        String user = "app";
        String password = System.getenv("PASSWORD");
        DataSource dataSource = Site.pool(url, password);
        Outbox outbox = Outbox.open(dataSource);
        Subscription subscription = Subscription.handler("d", delivery -> {});
        // docs:begin cdc-relay
        Relay relay = Relay.builder(outbox)
                .source(Cdc.of(url, user, password))
                .add(subscription)
                .start();
        // docs:end
        System.in.readAllBytes();
        relay.close();
    }
}
