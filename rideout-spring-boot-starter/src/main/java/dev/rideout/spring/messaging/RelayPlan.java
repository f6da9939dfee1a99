package dev.rideout.spring.messaging;

import dev.rideout.Listener;
import dev.rideout.Policy;
import dev.rideout.cdc.Cdc;
import dev.rideout.outbox.Handler;
import dev.rideout.outbox.Relay;
import dev.rideout.outbox.Source;
import dev.rideout.outbox.Subscription;
import dev.rideout.outbox.Worker;
import dev.rideout.spring.setup.Sections;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.DateTimeException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.ApplicationContext;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** Builds the relay from {@code rideout.relay}, {@code rideout.jobs} and the annotated methods. */
final class RelayPlan {
    private static final Logger LOG = LoggerFactory.getLogger(RelayPlan.class);
    private static final String JOBS = "rideout.jobs";

    private final ApplicationContext context;
    private final Environment environment;
    private final Tables tables;
    private final Handlers handlers;
    private final ObjectProvider<Listener> listeners;

    RelayPlan(ApplicationContext context, Tables tables, Handlers handlers, ObjectProvider<Listener> listeners) {
        this.context = context;
        this.tables = tables;
        this.handlers = handlers;
        this.listeners = listeners;
        environment = context.getEnvironment();
    }

    /** Returns null if a relay would have nothing to do, or is turned off. */
    @Nullable
    Relay start() throws SQLException {
        Section settings = new Section(
                environment,
                "rideout.relay",
                "enabled",
                "source",
                "poll-interval",
                "lease",
                "stop-timeout",
                "cdc.*",
                "destinations.*");
        boolean cdc = settings.choice("source", "poll", "cdc").equals("cdc");
        Section login = new Section(environment, "rideout.relay.cdc", "url", "username", "password");
        // A value that can't be read is refused also where no relay runs.
        Stream.of("poll-interval", "lease", "stop-timeout").forEach(key -> settings.duration(key, time -> {}));
        if (!settings.flag("enabled", true)) {
            return null;
        }
        List<Subscription> subscriptions = new Subscriptions(context).all(handlers.outbox());
        List<Worker> workers = workers();
        if (subscriptions.isEmpty() && workers.isEmpty()) {
            return null;
        }
        Relay.Builder relay = Relay.builder(tables.outbox());
        subscriptions.forEach(relay::add);
        workers.forEach(relay::add);
        settings.duration("poll-interval", relay::pollInterval);
        settings.duration("lease", relay::lease);
        settings.duration("stop-timeout", relay::stopTimeout);
        new Sections(environment).journal().map(Path::of).ifPresent(relay::journal);
        listeners.orderedStream().forEach(relay::listener);
        if (cdc) {
            if (!ClassUtils.isPresent("dev.rideout.cdc.Cdc", context.getClassLoader())) {
                throw settings.bad("source", "cdc needs dev.rideout:rideout-cdc on the class path.");
            }
            relay.source(log(login));
        }
        return relay.start();
    }

    private List<Worker> workers() {
        List<Handlers.Job> found = handlers.jobs();
        for (String type : new Sections(environment).names(JOBS)) {
            policy(type);
            if (found.stream()
                    .noneMatch(job -> Sections.uniform(job.found().name()).equals(Sections.uniform(type)))) {
                LOG.warn("{}.{} has no effect: no @JobHandler has that type", JOBS, type);
            }
        }
        List<Worker> workers =
                new ArrayList<>(context.getBeansOfType(Worker.class).values());
        for (Handlers.Job job : found) {
            workers.add(worker(job).policy(policy(job.found().name())));
        }
        return workers;
    }

    private Worker worker(Handlers.Job job) {
        Handler handler = JobCompletion.around(job.method(), tables);
        return job.found().checked(() -> {
            Worker worker = Worker.of(job.found().name(), handler);
            return job.cron().isEmpty() ? worker : worker.cron(job.cron(), zone(job.zone()));
        });
    }

    private static ZoneId zone(String name) {
        try {
            return ZoneId.of(name);
        } catch (DateTimeException e) {
            throw new IllegalArgumentException("\"" + name + "\" is no time zone. Give one such as Europe/Paris.", e);
        }
    }

    private Policy policy(String jobType) {
        return Section.named(environment, JOBS, jobType, "policy.*").policy();
    }

    private Source log(Section login) {
        // Boot's own URL is another database's if the outbox isn't on the usual data source.
        boolean usual = login.text("url").isEmpty() && !tables.outboxNamesItsDataSource();
        Function<String, Optional<String>> value = key -> login.text(key)
                .or(() -> Optional.ofNullable(usual ? environment.getProperty("spring.datasource." + key) : null));
        String url = value.apply("url")
                .orElseThrow(() -> login.bad("url", "CDC needs the JDBC URL of the outbox's database."));
        return Sections.checked(
                "rideout.relay.source",
                () -> Log.of(
                        url,
                        value.apply("username").orElse(null),
                        value.apply("password").orElse(null)));
    }

    /** Loaded only where CDC is on the class path. */
    private static final class Log {
        static Source of(String url, @Nullable String user, @Nullable String password) {
            return Cdc.of(url, user, password);
        }
    }
}
