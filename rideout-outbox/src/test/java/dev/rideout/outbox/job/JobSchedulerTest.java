package dev.rideout.outbox.job;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Policy;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.engine.Decision;
import dev.rideout.outbox.engine.History;
import dev.rideout.testkit.clock.VirtualClock;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Random;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The scheduler on the virtual clock, against a table in memory. */
class JobSchedulerTest {
    private static final long STEP_MILLIS = 10;
    private static final Outcome REFUSAL = Outcome.of(new ConnectException());
    private static final Comparator<Row> BY_DUE =
            Comparator.comparingLong(Row::due).thenComparingLong(Row::seq);

    enum Kind {
        HEALTHY,
        REFUSED,
        TIMES_OUT,
        THROWS
    }

    private record Row(long due, long seq, Kind kind, long added, History history) {}

    private record Run(Row row, JobScheduler.Attempt attempt, long ends) {}

    private final VirtualClock clock = new VirtualClock();
    private final NavigableSet<Row> waiting = new TreeSet<>(BY_DUE);
    private final NavigableSet<Row> retries = new TreeSet<>(BY_DUE);
    private final List<Run> runs = new ArrayList<>();
    private final List<Long> latencies = new ArrayList<>();
    private final List<Row> parked = new ArrayList<>();
    private JobScheduler scheduler = scheduler(Map.of());
    private long millis;
    private long added;
    private boolean down;

    @ParameterizedTest
    @EnumSource(names = {"REFUSED", "TIMES_OUT", "THROWS"})
    void healthyJobsKeepTheirLatencyBesideTenThousandBadOnes(Kind kind) {
        add(kind, 10_000);
        flow(Duration.ofSeconds(10));
        latencies.clear();

        flow(Duration.ofMinutes(3));

        assertThat(latencies).hasSizeGreaterThan(1790).allMatch(latency -> latency <= 100);
    }

    @Test
    void refusedJobsAreParkedAfterAboutAnHourOfOthersSucceeding() {
        add(Kind.REFUSED, 20);

        flow(Duration.ofMinutes(30));
        assertThat(parked).isEmpty();
        flow(Duration.ofMinutes(60));

        assertThat(parked).hasSize(20).allMatch(row -> row.kind() == Kind.REFUSED);
    }

    @Test
    void anOutageParksNothingEvenWithOneAttempt() {
        scheduler = scheduler(Map.of("max-attempts", "1"));
        flow(Duration.ofSeconds(5));
        down = true;
        flow(Duration.ofMinutes(5));
        assertThat(retries).isNotEmpty();
        down = false;

        flow(Duration.ofMinutes(2));

        assertThat(parked).isEmpty();
        assertThat(retries).isEmpty();
        assertThat(latencies).hasSize((int) added);
    }

    @Test
    void aBacklogOfHealthyJobsDoesNotStarveARetry() {
        scheduler = scheduler(Map.of("max-attempts", "2", "max-concurrent", "1"));
        add(Kind.THROWS, 1);
        add(Kind.HEALTHY, 10_000);

        flow(Duration.ofSeconds(5));

        assertThat(parked).hasSize(1);
        assertThat(waiting).hasSizeGreaterThan(9000);
    }

    @Test
    void aStoredHistoryKeepsItsAgesOnAnotherRelaysClock() {
        long second = Duration.ofSeconds(1).toNanos();
        String stored = new StoredHistory(10 * second, 50_000)
                .write(new History(3, Duration.ofSeconds(4), 2, 1, 9 * second, 5 * second));

        assertThat(new StoredHistory(0, 60_001).read(3, 2, stored))
                .isEqualTo(new History(3, Duration.ofSeconds(4), 2, 1, -11 * second, -15 * second));
        assertThat(new StoredHistory(0, 0).read(3, 0, null)).isEqualTo(History.of(3, Duration.ZERO));
    }

    private JobScheduler scheduler(Map<String, String> settings) {
        return new JobScheduler(Policy.of(settings), false, clock, new Random(1));
    }

    private void add(Kind kind, int count) {
        for (int n = 0; n < count; n++) {
            waiting.add(new Row(millis, ++added, kind, millis, History.NONE));
        }
    }

    /** Lets time pass, with ten healthy jobs added in each second. */
    private void flow(Duration duration) {
        for (long end = millis + duration.toMillis(); millis < end; millis += STEP_MILLIS) {
            add(Kind.HEALTHY, millis % 100 == 10 ? 1 : 0);
            runs.stream().filter(run -> run.ends() <= millis).toList().forEach(this::end);
            claim();
            clock.advance(Duration.ofMillis(STEP_MILLIS));
        }
    }

    private void claim() {
        int before = runs.size();
        JobClaims.Head head = new JobClaims.Head(firstDue(waiting), firstDue(retries), JobClaims.NEVER);
        for (Search search : scheduler.beginRound(head, millis, false)) {
            NavigableSet<Row> found = (search.among() == Search.Among.RETRIES ? retries : waiting)
                    .subSet(endOf(search.after()), false, endOf(search.upTo()), true);
            while (!found.isEmpty() && scheduler.room(search, false) > 0) {
                Row row = search.among() == Search.Among.NEWEST_DOUBTED ? found.pollLast() : found.pollFirst();
                ClaimedJob job = new ClaimedJob(row.seq(), 1, "", "", false, row.added(), row.history(), 0);
                runs.add(new Run(
                        row, scheduler.claimed(job, search), millis + (row.kind() == Kind.TIMES_OUT ? 5000 : 0)));
            }
        }
        if (runs.size() > before) {
            scheduler.endRound();
        }
    }

    private void end(Run run) {
        Row row = run.row();
        Outcome outcome = switch (row.kind()) {
            case HEALTHY -> down ? REFUSAL : Outcome.delivered();
            case REFUSED -> REFUSAL;
            case TIMES_OUT -> Outcome.of(new SocketTimeoutException());
            case THROWS -> new Outcome.Failed("a bug", "", false);
        };
        Decision decision = scheduler
                .ended(run.attempt(), outcome, scheduler.now())
                .verdict()
                .decision();
        scheduler.release(run.attempt());
        runs.remove(run);
        if (decision instanceof Decision.Retry retry) {
            putBack(row, retry.after(), retry.history());
        } else if (decision instanceof Decision.Pause pause) {
            putBack(row, pause.after(), pause.history());
        } else if (decision instanceof Decision.Park) {
            parked.add(row);
        } else {
            latencies.add(millis - row.added());
        }
    }

    private void putBack(Row row, Duration wait, History history) {
        retries.add(new Row(millis + wait.toMillis(), row.seq(), row.kind(), row.added(), history));
    }

    private static long firstDue(NavigableSet<Row> rows) {
        return rows.isEmpty() ? JobClaims.NEVER : rows.first().due();
    }

    private static Row endOf(long due) {
        return new Row(due, Long.MAX_VALUE, Kind.HEALTHY, 0, History.NONE);
    }
}
