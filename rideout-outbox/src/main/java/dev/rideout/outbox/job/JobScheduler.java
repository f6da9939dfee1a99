package dev.rideout.outbox.job;

import dev.rideout.Clock;
import dev.rideout.Policy;
import dev.rideout.outbox.Outcome;
import dev.rideout.outbox.engine.Blame;
import dev.rideout.outbox.engine.Culprit;
import dev.rideout.outbox.engine.Decision;
import dev.rideout.outbox.engine.History;
import dev.rideout.outbox.engine.Rules;
import dev.rideout.outbox.job.Search.Among;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.random.RandomGenerator;

/**
 * Decides, for one type of job in one relay, which jobs to claim next and what becomes of each. It has no thread and no
 * SQL, and one thread makes all calls but those to {@link #now}.
 *
 * <p>New jobs go ahead of retries. When a new job fails, those that were waiting behind it may be of its kind, by the thousand.
 * They are then <em>doubted</em>, and newer jobs go ahead of them too, until the oldest of them succeeds.
 */
final class JobScheduler {
    private static final int DEFAULT_PLACES = 8;
    /** Suspects go first in one of so many rounds, so that a stream of healthy work can't starve them. */
    private static final int SUSPECTS_TURN = 4;

    private static final long NO_DOUBT = Long.MIN_VALUE;
    private static final Duration LONGEST_DEFAULT_WAIT = Duration.ofMinutes(10);
    private static final Outcome.Failed CRASH =
            new Outcome.Failed("a process that died or froze while the job ran", "", false);

    /** A claimed job's place, which must be given back with {@link #release}. */
    record Attempt(ClaimedJob job, Search search, Blame.Start start) {}

    record Ending(Culprit culprit, Verdict verdict) {}

    private final Clock clock;
    private final long origin;
    private final Rules rules;
    private final Blame blame = new Blame();
    private final int places;
    private final int maxAttempts;
    private final boolean once;

    private int running;
    private int suspectsRunning;
    private long rounds;
    /** On the database's clock. */
    private long doubtedUpTo = NO_DOUBT;

    /** With {@code once}, it serves a single run. */
    JobScheduler(Policy policy, boolean once, Clock clock, RandomGenerator random) {
        this.clock = clock;
        this.once = once;
        origin = clock.nanoTime();
        rules = new Rules(policy, defaultWaits(policy), random);
        places = policy.maxConcurrent().orElse(DEFAULT_PLACES);
        maxAttempts = Rules.withDefaultAttempts(policy).maxAttempts();
    }

    private static Map<String, String> defaultWaits(Policy given) {
        Map<String, String> defaults = new HashMap<>(Map.of("initial-delay", "1s", "jitter", "equal"));
        // A cap that the user never gave must not shorten a wait that they did give.
        if (given.retry().maxDelay().compareTo(LONGEST_DEFAULT_WAIT) < 0) {
            defaults.put("max-delay", LONGEST_DEFAULT_WAIT.toMinutes() + "m");
        }
        return defaults;
    }

    /** The time in which a {@link History} is told. */
    long now() {
        return clock.nanoTime() - origin;
    }

    /** Begins a round of claims, and returns where to look, in this order. */
    List<Search> beginRound(JobClaims.Head head, long dueBy, boolean ramping) {
        if (head.waiting() > doubtedUpTo) {
            doubtedUpTo = NO_DOUBT;
        }
        List<Search> searches = new ArrayList<>();
        if (doubtedUpTo != NO_DOUBT) {
            searches.add(new Search(Among.OLDEST_DOUBTED, NO_DOUBT, doubtedUpTo));
            searches.add(new Search(Among.NEWEST_DOUBTED, NO_DOUBT, doubtedUpTo));
        }
        if (head.retry() <= dueBy) {
            searches.add(new Search(Among.RETRIES, NO_DOUBT, dueBy));
        }
        // The three are prime to the suspects' turn, so each of them leads in some of those turns.
        Collections.rotate(searches, (int) (rounds % 3));
        if (head.waiting() <= dueBy && doubtedUpTo < dueBy) {
            boolean suspectsFirst = rounds % SUSPECTS_TURN == SUSPECTS_TURN - 1;
            searches.add(suspectsFirst ? searches.size() : 0, new Search(Among.NEW, doubtedUpTo, dueBy));
        }
        searches.removeIf(search -> room(search, ramping) == 0);
        return searches;
    }

    /** A round counts only if it has started something, or a busy relay's turns would fall at random. */
    void endRound() {
        rounds++;
    }

    int freePlaces() {
        return places - running;
    }

    /** How many jobs may be claimed there now. */
    int room(Search search, boolean ramping) {
        long now = now();
        if (now < blame.pausedUntil()) {
            return 0;
        }
        if (!search.isSuspect()) {
            return freePlaces();
        }
        int forSuspects = blame.placesForSuspects(places, ramping) - suspectsRunning;
        return now < blame.suspectsPausedUntil() ? 0 : Math.max(0, Math.min(freePlaces(), forSuspects));
    }

    /** The nanoseconds until time alone makes more room, or {@link Long#MAX_VALUE}. */
    long untilMoreRoom() {
        long now = now();
        long until = blame.pausedUntil() > now ? blame.pausedUntil() : blame.suspectsPausedUntil();
        return until > now ? until - now : Long.MAX_VALUE;
    }

    Attempt claimed(ClaimedJob job, Search search) {
        Blame.Start start = blame.start(job.history(), search.isSuspect(), now());
        running++;
        suspectsRunning += start.suspect() ? 1 : 0;
        return new Attempt(job, search, start);
    }

    void release(Attempt attempt) {
        running--;
        suspectsRunning -= attempt.start().suspect() ? 1 : 0;
    }

    /** Judges a run that ended at this time. */
    Ending ended(Attempt attempt, Outcome outcome, long at) {
        ClaimedJob job = attempt.job();
        Culprit culprit = blame.judge(attempt.start(), job.history(), outcome, at);
        Decision decision = rules.decide(outcome, culprit, job.history(), at);
        if (outcome instanceof Outcome.Delivered) {
            doubtedUpTo = attempt.search().among() == Among.OLDEST_DOUBTED ? NO_DOUBT : doubtedUpTo;
        } else if (attempt.search().among() == Among.NEW) {
            doubtedUpTo = Math.max(doubtedUpTo, attempt.search().upTo());
        }
        if (!(decision instanceof Decision.Pause pause)) {
            return new Ending(culprit, new Verdict(decision, 0));
        }
        // A single run isn't done with a job that met an outage, and leaves its pace to the circuit.
        boolean atOnce = once && culprit != Culprit.PART && !Blame.isKnownToFail(pause.history());
        return new Ending(
                culprit,
                new Verdict(atOnce ? new Decision.Pause(Duration.ZERO, pause.history()) : pause, job.crashes()));
    }

    /** A job that was skipped called nothing, so it says nothing about an outage. */
    static Ending skipped() {
        return new Ending(Culprit.UNKNOWN, new Verdict(new Decision.Done(), 0));
    }

    /** Nor does a job that put itself off. It keeps its attempts. */
    static Ending snoozed(ClaimedJob job, Duration wait) {
        History history = History.of(job.history().attempts(), job.history().lastWait());
        return new Ending(Culprit.UNKNOWN, new Verdict(new Decision.Pause(wait, history), 0));
    }

    /** The relay stops, through no fault of the job's. */
    static Verdict unfinished(ClaimedJob job) {
        return new Verdict(new Decision.Pause(Duration.ZERO, job.history()), job.crashes());
    }

    /**
     * The claim ran out. Any job in that process may have been the cause, or none, so a job is parked for it only if it
     * was the one there that {@linkplain ClaimedJob#mayCrash may crash}. It becomes one the second time, or before its
     * last attempt.
     */
    Verdict expired(ClaimedJob job) {
        Decision decision = rules.decide(CRASH, Culprit.MESSAGE, job.history(), now());
        boolean atOnce = decision instanceof Decision.Park ? !job.mayCrash() : job.crashes() == 0;
        return new Verdict(
                atOnce ? new Decision.Retry(Duration.ZERO, History.of(job.attempt(), Duration.ZERO), CRASH) : decision,
                maxAttempts - job.attempt() <= 1
                        ? ClaimedJob.SUSPECTED
                        : Math.min(ClaimedJob.SUSPECTED, job.crashes() + 1));
    }
}
