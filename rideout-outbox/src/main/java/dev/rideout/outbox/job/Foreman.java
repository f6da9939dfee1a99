package dev.rideout.outbox.job;

import dev.rideout.Clock;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.relay.Loop;
import dev.rideout.outbox.relay.Part;
import dev.rideout.outbox.relay.Patience;
import dev.rideout.outbox.relay.Poll;
import dev.rideout.outbox.relay.Signals;
import dev.rideout.outbox.store.Sql;
import dev.rideout.outbox.store.Store;
import dev.rideout.spi.Permit;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The part of a relay that runs jobs. One thread has all the dealings with the database, in turn: it renews claims,
 * stores results, takes over from dead relays, and claims as many jobs as can start at once.
 */
public final class Foreman implements Part {
    /** PostgreSQL returns at most 1,664 columns, and an idle relay asks for three of each type. */
    public static final int MOST_TYPES = 500;

    private static final int BATCH = 100;
    private static final int RENEWALS_PER_LEASE = 4;
    private static final long LEAST_STALL = Duration.ofMillis(250).toNanos();
    private static final Outcome SILENCE = new Outcome.Failed("a claim that ran out", "", false);

    private record Result(
            Crew crew,
            Claimed job,
            Verdict verdict,
            @Nullable Outcome outcome) {}

    private interface Call<T> {
        T run() throws SQLException;
    }

    private final Store store;
    private final Signals signals;
    private final List<Crew> crews;
    private final Duration lease;
    private final boolean once;
    private final Poll poll;
    private final Loop loop = new Loop("job foreman", this::step);
    private final Patience patience = new Patience();
    private final List<Run> runs = new CopyOnWriteArrayList<>();
    private final CountDownLatch ended = new CountDownLatch(1);

    private volatile boolean stopping;
    private volatile boolean abandoned;
    private volatile boolean done;

    /** Jobs that are due by this time on the database's clock may run. A single run never moves it. */
    private long dueBy = Claims.NEVER;

    private long renewalDue = System.nanoTime();
    private long takeOverFrom = System.nanoTime();
    /** Nanoseconds until the next thing that is known to need doing. */
    private long rest;

    /** With {@code once}, it runs only the jobs that are due when it starts. */
    public Foreman(Store store, Signals signals, List<Crew> crews, Duration interval, Duration lease, boolean once) {
        this.store = store.impatient();
        this.signals = signals;
        this.crews = crews;
        this.lease = lease;
        this.once = once;
        poll = new Poll(interval);
    }

    @Override
    public void start() {
        crews.forEach(crew -> crew.whenResumed(poll::now));
        signals.subscribe(poll);
        loop.start();
    }

    @Override
    public void stop() {
        stopping = true;
        signals.unsubscribe(poll);
        poll.now();
    }

    @Override
    public void close(long deadline) {
        try {
            abandoned = !ended.await(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            abandoned = true;
            Thread.currentThread().interrupt();
        }
        poll.now();
        loop.finish(deadline);
        runs.forEach(Run::revoke);
        crews.forEach(Crew::close);
    }

    @Override
    public Progress progress() {
        if (done) {
            return Progress.DONE;
        }
        if (runs.stream().anyMatch(run -> run.job.outages() == 0 && run.isPerforming())) {
            patience.renew();
        }
        return runs.stream().anyMatch(Run::isPerforming) || !patience.isOver() ? Progress.WORKING : Progress.STUCK;
    }

    private boolean step() throws SQLException, InterruptedException {
        awaitChore();
        return chores();
    }

    private <T> T transaction(Store.Work<T> work) throws SQLException {
        return watched(() -> store.transaction(work));
    }

    /** Under Rideout's driver an outage shows only as a slow answer, and must be noticed before that is acted on. */
    private <T> T watched(Call<T> call) throws SQLException {
        long began = System.nanoTime();
        boolean answered = false;
        try {
            T answer = call.run();
            answered = true;
            return answer;
        } finally {
            long now = System.nanoTime();
            if (!answered || now - began > Math.max(LEAST_STALL, lease.toNanos() / RENEWALS_PER_LEASE)) {
                // If the database was away, nobody could renew. The other relays get a lease's time to do so.
                takeOverFrom = now + lease.toNanos();
                renewalDue = now;
            }
        }
    }

    private void awaitChore() throws InterruptedException {
        long wait = runs.isEmpty() ? rest : Math.min(rest, renewalDue - System.nanoTime());
        rest = 0;
        if (wait > 0) {
            Clock.Task alarm =
                    wait == Long.MAX_VALUE ? () -> {} : Clock.system().schedule(Duration.ofNanos(wait), poll::now);
            try {
                poll.await();
            } finally {
                alarm.cancel();
            }
        }
    }

    private boolean chores() throws SQLException {
        boolean last = stopping;
        record(last);
        if (last && runs.isEmpty()) {
            ended.countDown();
            return false;
        }
        renew();
        if (last) {
            rest = Long.MAX_VALUE;
            return true;
        }
        startClaimed();
        rest = look();
        return true;
    }

    /** Stores the results, and at a stop gives back the jobs that won't have one. */
    private void record(boolean last) throws SQLException {
        List<Run> over = new ArrayList<>();
        List<Result> results = new ArrayList<>();
        for (Run run : runs) {
            Outcome outcome = run.outcome;
            if (outcome != null && !run.isRevoked()) {
                results.add(new Result(run.crew, run.job, verdict(run, outcome), outcome));
                over.add(run);
            } else if (abandoned || (last && !run.started)) {
                run.revoke();
                results.add(new Result(run.crew, run.job, Verdict.unfinished(run.job), null));
                over.add(run);
            } else if (outcome != null) {
                over.add(run);
            }
        }
        if (!results.isEmpty()) {
            report(transaction(sql -> settle(sql, results)));
        }
        runs.removeAll(over);
    }

    private Verdict verdict(Run run, Outcome outcome) {
        Verdict verdict = Verdict.of(run.job, outcome, run.crew.policy);
        // A single run isn't done with a job that met an outage. The circuit alone paces it.
        return once && outcome instanceof Outcome.Unavailable && verdict instanceof Verdict.Again again
                ? new Verdict.Again(Verdict.AT_ONCE, again.attempts(), again.outages(), again.suspicion())
                : verdict;
    }

    /** Returns those that were still this relay's to store. */
    private List<Result> settle(Sql sql, List<Result> results) throws SQLException {
        List<Result> stored = new ArrayList<>();
        for (Result result : results) {
            if (Claims.settle(sql, result.job(), result.verdict(), dueBy)) {
                stored.add(result);
            }
        }
        return stored;
    }

    private void report(List<Result> stored) {
        for (Result result : stored) {
            result.crew().report(result.job(), result.verdict(), result.outcome());
            if (!(result.outcome() instanceof Outcome.Unavailable)) {
                patience.renew();
            }
        }
    }

    private void renew() throws SQLException {
        long began = System.nanoTime();
        if (began - renewalDue < 0 || runs.isEmpty()) {
            return;
        }
        List<Run> lost = transaction(sql -> {
            List<Run> gone = new ArrayList<>();
            for (Run run : runs) {
                if (!run.isRevoked() && !Claims.renew(sql, run.job, lease)) {
                    gone.add(run);
                }
            }
            return gone;
        });
        renewalDue = began + lease.toNanos() / RENEWALS_PER_LEASE;
        for (Run run : lost) {
            run.revoke();
            if (!run.started) {
                run.permit.release();
                runs.remove(run);
            }
        }
    }

    private void startClaimed() {
        for (Run run : runs) {
            if (!run.started && !stopping) {
                run.crew.start(run, poll::now);
            }
        }
    }

    /** Starts what is due, and returns the nanoseconds until there is a known reason to look again. */
    private long look() throws SQLException {
        List<String> types = crews.stream().map(crew -> crew.type).toList();
        Claims.Heads heads = watched(() -> store.read(sql -> Claims.peek(sql, types)));
        dueBy = once ? Math.min(dueBy, heads.now()) : heads.now();
        long next = Claims.NEVER;
        boolean left = false;
        for (int i = 0; i < crews.size() && !stopping; i++) {
            Crew crew = crews.get(i);
            Claims.Head head = heads.types().get(i);
            if (head.expiry() <= dueBy && System.nanoTime() - takeOverFrom >= 0) {
                takeOver(crew);
            }
            if (head.suspect() <= dueBy && runs.stream().noneMatch(run -> run.job.isSuspect())) {
                claim(crew, JobTable.SUSPECT, 1);
            }
            if (head.waiting() <= dueBy) {
                claim(crew, JobTable.WAITING, BATCH);
            }
            for (long due : List.of(head.waiting(), head.suspect(), head.expiry())) {
                left |= due <= dueBy;
                if (due > heads.now()) {
                    next = Math.min(next, due);
                }
            }
        }
        done = once && !left && runs.isEmpty();
        return next == Claims.NEVER
                ? Long.MAX_VALUE
                : TimeUnit.MILLISECONDS.toNanos(Math.min(next - heads.now(), TimeUnit.DAYS.toMillis(1)));
    }

    private void takeOver(Crew crew) throws SQLException {
        List<Result> stored = transaction(sql -> settle(
                sql,
                Claims.lock(sql, crew.type, JobTable.RUNNING, dueBy, BATCH).stream()
                        .filter(job -> runs.stream().noneMatch(run -> run.job.equals(job)))
                        .map(job -> new Result(crew, job, Verdict.expired(job, crew.policy), SILENCE))
                        .toList()));
        report(stored);
        if (!stored.isEmpty()) {
            poll.now();
        }
    }

    private void claim(Crew crew, int state, int most) throws SQLException {
        int busy = (int) runs.stream().filter(run -> run.crew == crew).count();
        List<Permit> permits = crew.isPaused() ? List.of() : crew.permits(Math.min(most, crew.concurrency - busy));
        if (permits.isEmpty()) {
            return;
        }
        if (runs.isEmpty()) {
            renewalDue = System.nanoTime() + lease.toNanos() / RENEWALS_PER_LEASE;
        }
        int before = runs.size();
        try {
            // Kept even if the commit fails, since it may have landed. The renewal before their start finds that out.
            transaction(sql -> {
                for (Claims.Taken taken : Claims.take(sql, crew.type, state, dueBy, permits.size(), lease)) {
                    runs.add(new Run(crew, taken, permits.get(runs.size() - before)));
                }
                return true;
            });
        } finally {
            permits.subList(runs.size() - before, permits.size()).forEach(Permit::release);
        }
        if (runs.size() - before == BATCH) {
            poll.now();
        }
        renew();
        startClaimed();
    }
}
