package dev.rideout.outbox.job;

import dev.rideout.Clock;
import dev.rideout.Listener;
import dev.rideout.outbox.engine.Decision;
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
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The part of a relay that runs jobs. One thread has all the dealings with the database, in turn: it stores results,
 * renews claims, takes over from dead relays, and claims what each type's {@link JobScheduler} asks for.
 */
public final class JobRunner implements Part {
    /** PostgreSQL returns at most 1,664 columns, and an idle relay asks for three of each type. */
    public static final int MOST_TYPES = 500;

    /** A job that starts again costs more than one that starts late, so its claim outlasts a pause of many seconds. */
    public static final Duration DEFAULT_LEASE = Duration.ofSeconds(30);

    private static final int BATCH = 100;
    private static final long BETWEEN_REGISTRATIONS = Duration.ofMinutes(1).toNanos();

    /** With {@code once}, it runs only the jobs that are due when it starts. */
    public record Settings(Duration pollInterval, Duration lease, boolean once, List<Listener> listeners) {}

    /** The run is null for a job that is taken over. */
    private record Settlement(
            JobExecutor executor,
            ClaimedJob job,
            Verdict verdict,
            long nanos,
            @Nullable JobRun run) {
        static Settlement of(JobRun run, Verdict verdict) {
            return new Settlement(run.executor, run.job(), verdict, run.executor.scheduler.now(), run);
        }
    }

    private final LeasedStore store;
    private final Signals signals;
    private final Clock clock;
    private final boolean once;
    private final Poll poll;
    private final List<JobExecutor> executors;
    private final Loop loop = new Loop("job runner", this::step);
    private final Patience patience = new Patience();
    private final List<JobRun> runs = new CopyOnWriteArrayList<>();
    private final CountDownLatch ended = new CountDownLatch(1);

    private volatile boolean stopping;
    private volatile boolean abandoned;
    private volatile boolean closed;
    private volatile boolean done;

    /** Jobs that are due by this time on the database's clock may run. A single run never moves it. */
    private long dueBy = JobClaims.NEVER;

    private long registrationDue;
    /** Nanoseconds until the next thing that is known to need doing. */
    private long rest;

    public JobRunner(
            Store store, Signals signals, RunningJobs running, List<JobType> types, Settings settings, Clock clock) {
        this.store = new LeasedStore(store, settings.lease(), clock);
        this.signals = signals;
        this.clock = clock;
        once = settings.once();
        poll = new Poll(settings.pollInterval());
        executors = types.stream()
                .map(type -> new JobExecutor(type, running, settings.listeners(), once, clock, poll::now))
                .toList();
        registrationDue = clock.nanoTime();
    }

    @Override
    public void start() {
        executors.forEach(JobExecutor::open);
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
        closed = true;
        store.close();
        runs.forEach(JobRun::revoke);
        executors.forEach(JobExecutor::close);
    }

    @Override
    public Progress progress() {
        if (done) {
            return Progress.DONE;
        }
        if (runs.stream().anyMatch(run -> run.job().history().outages() == 0 && run.isPerforming())) {
            patience.renew();
        }
        return runs.stream().anyMatch(JobRun::isPerforming) || !patience.isOver() ? Progress.WORKING : Progress.STUCK;
    }

    private boolean step() throws SQLException, InterruptedException {
        awaitWork();
        try {
            return work();
        } finally {
            if (closed) {
                store.close();
            } else if (runs.isEmpty()) {
                store.idle();
            }
        }
    }

    private void awaitWork() throws InterruptedException {
        long wait = Math.min(rest, store.untilDue());
        rest = 0;
        if (wait > 0) {
            Clock.Task alarm = wait == Long.MAX_VALUE ? () -> {} : clock.schedule(Duration.ofNanos(wait), poll::now);
            try {
                poll.await();
            } finally {
                alarm.cancel();
            }
        }
    }

    private boolean work() throws SQLException {
        boolean last = stopping;
        judgeResults();
        storeResults(last);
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
        registerSchedules();
        rest = look();
        return true;
    }

    /** In the order in which they came, since blame depends on what succeeded when. */
    private void judgeResults() {
        List<JobRun> unjudged = runs.stream()
                .filter(run -> run.verdict == null && run.result() != null && !run.isRevoked())
                .sorted(Comparator.comparingLong(run -> resultOf(run).at()))
                .toList();
        for (JobRun run : unjudged) {
            run.verdict = run.executor.judge(run, resultOf(run));
        }
    }

    private static JobRun.Result resultOf(JobRun run) {
        return Objects.requireNonNull(run.result());
    }

    /** At a stop, it also gives back the jobs that won't have a result. */
    private void storeResults(boolean last) throws SQLException {
        boolean givingUp = abandoned;
        List<Settlement> settlements = new ArrayList<>();
        for (JobRun run : runs) {
            if (run.verdict == null && (givingUp || (last && !run.started))) {
                run.revoke();
                run.verdict = JobScheduler.unfinished(run.job());
            }
            Verdict verdict = run.verdict;
            if (verdict != null) {
                settlements.add(Settlement.of(run, verdict));
            } else if (run.isRevoked() && (!run.started || run.result() != null)) {
                forget(run);
            }
        }
        if (!settlements.isEmpty()) {
            List<JobRun> locked = new ArrayList<>();
            report(store.transaction(sql -> settle(sql, settlements, locked)));
            for (Settlement settlement : settlements) {
                if (givingUp || !locked.contains(settlement.run())) {
                    forget(Objects.requireNonNull(settlement.run()));
                }
            }
        }
    }

    /**
     * Returns those that were still this relay's to store. It waits for no row that a handler's transaction has yet to
     * let go of, and adds such runs to {@code locked} instead.
     */
    private List<Settlement> settle(Sql sql, List<Settlement> settlements, List<JobRun> locked) throws SQLException {
        List<Settlement> stored = new ArrayList<>();
        for (Settlement it : settlements) {
            JobRun run = it.run();
            if (run != null && run.isCompleting() && JobClaims.isLockedByOther(sql, it.job())) {
                locked.add(run);
            } else if (JobClaims.settle(sql, it.executor().type, it.job(), it.verdict(), dueBy, it.nanos())) {
                stored.add(it);
            }
        }
        return stored;
    }

    private void report(List<Settlement> stored) {
        stored.forEach(it -> it.executor().report(it.job(), it.verdict().decision()));
    }

    private void forget(JobRun run) {
        run.permit.release();
        run.executor.scheduler.release(run.attempt);
        runs.remove(run);
        Verdict verdict = run.verdict;
        if (verdict != null
                && !(verdict.decision() instanceof Decision.Pause pause
                        && pause.history().outages() > 0)) {
            patience.renew();
        }
    }

    private void renew() throws SQLException {
        if (runs.isEmpty() || !store.isRenewalDue()) {
            return;
        }
        List<JobRun> held = runs.stream().filter(run -> !run.isRevoked()).toList();
        List<ClaimedJob> gone = store.renew(held.stream().map(JobRun::job).toList());
        for (JobRun run : held) {
            // A handler that has completed its job may have more to do after its commit.
            if (gone.contains(run.job()) && !run.isCompleting()) {
                run.revoke();
                poll.now();
            }
        }
    }

    private void startClaimed() {
        for (JobRun run : runs) {
            if (!run.started && !run.isRevoked() && !stopping && store.isHeld()) {
                run.started = true;
                run.executor.start(run);
            }
        }
    }

    /** It is repeated, since a relay from another release may have changed or finished a schedule's row meanwhile. */
    private void registerSchedules() throws SQLException {
        if (clock.nanoTime() - registrationDue < 0) {
            return;
        }
        for (JobExecutor executor : executors) {
            Schedule schedule = executor.type.schedule();
            if (schedule != null) {
                store.register(executor.type.name(), schedule);
            }
        }
        registrationDue = clock.nanoTime() + BETWEEN_REGISTRATIONS;
    }

    /** Starts what is due, and returns the nanoseconds until there is a known reason to look again. */
    private long look() throws SQLException {
        JobClaims.Heads heads =
                store.peek(executors.stream().map(it -> it.type.name()).toList());
        dueBy = once ? Math.min(dueBy, heads.now()) : heads.now();
        long wait = Long.MAX_VALUE;
        boolean left = false;
        for (int i = 0; i < executors.size() && !stopping; i++) {
            JobExecutor executor = executors.get(i);
            JobClaims.Head head = heads.types().get(i);
            if (head.expiry() <= dueBy && store.mayTakeOver()) {
                takeOver(executor);
            }
            claim(executor, head);
            wait = Math.min(wait, executor.scheduler.untilMoreRoom());
            for (long due : List.of(head.waiting(), head.retry(), head.expiry())) {
                left |= due <= dueBy;
                if (due > heads.now() && due != JobClaims.NEVER) {
                    long millis = Math.min(due - heads.now(), TimeUnit.DAYS.toMillis(1));
                    wait = Math.min(wait, TimeUnit.MILLISECONDS.toNanos(millis));
                }
            }
        }
        done = once && !left && runs.isEmpty();
        return wait;
    }

    private void takeOver(JobExecutor executor) throws SQLException {
        JobScheduler scheduler = executor.scheduler;
        List<Settlement> stored = store.transaction(sql -> settle(
                sql,
                JobClaims.expired(sql, executor.type.name(), dueBy, BATCH, scheduler::now).stream()
                        .filter(job -> runs.stream()
                                .noneMatch(run -> run.job().seq() == job.seq()
                                        && run.job().claim() == job.claim()))
                        .map(job -> new Settlement(executor, job, scheduler.expired(job), scheduler.now(), null))
                        .toList(),
                List.of()));
        report(stored);
        if (!stored.isEmpty()) {
            patience.renew();
            poll.now();
        }
    }

    private void claim(JobExecutor executor, JobClaims.Head head) throws SQLException {
        JobScheduler scheduler = executor.scheduler;
        boolean ramping = executor.isRamping();
        List<Search> searches = scheduler.beginRound(head, dueBy, ramping);
        Deque<Permit> permits = executor.permits(searches.isEmpty() ? 0 : Math.min(BATCH, scheduler.freePlaces()));
        if (permits.isEmpty()) {
            return;
        }
        int before = runs.size();
        try {
            store.claim(before == 0, sql -> {
                for (Search search : searches) {
                    take(sql, executor, search, Math.min(permits.size(), scheduler.room(search, ramping)), permits);
                }
                return true;
            });
        } finally {
            permits.forEach(Permit::release);
        }
        if (runs.size() - before == BATCH) {
            poll.now();
        }
        if (runs.size() > before) {
            scheduler.endRound();
        }
        renew();
        startClaimed();
    }

    /** The runs are kept even if the commit fails, since it may have landed. The renewal before their start finds out. */
    private void take(Sql sql, JobExecutor executor, Search search, int most, Deque<Permit> permits)
            throws SQLException {
        if (most == 0) {
            return;
        }
        String type = executor.type.name();
        boolean noneMayCrash = runs.stream().noneMatch(run -> run.job().mayCrash());
        long[] found = JobClaims.find(sql, type, search, most, noneMayCrash);
        for (JobClaims.Taken taken : JobClaims.take(sql, type, found, store.lease(), executor.scheduler::now)) {
            JobScheduler.Attempt attempt = executor.scheduler.claimed(taken.job(), search);
            runs.add(new JobRun(executor, attempt, taken.delivery(), permits.remove()));
        }
    }
}
