package dev.rideout.jdbc.session;

import dev.rideout.jdbc.dialect.Definition.Writing;
import dev.rideout.jdbc.dialect.Ticket;
import dev.rideout.jdbc.replay.ReplayLog;
import dev.rideout.jdbc.sql.Effect;
import dev.rideout.jdbc.sql.SqlProfile;
import dev.rideout.jdbc.sql.TableUse;
import dev.rideout.jdbc.sql.Trait;
import dev.rideout.spi.Causes;
import java.sql.SQLException;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** What is at stake on a connection: one transaction, or one statement in autocommit. */
final class Transaction {
    private static final int MAX_RECENT = 8;

    final ReplayLog log;

    /** Whether the application has asked for any work. */
    boolean started;

    /** Whether that work includes a statement. */
    boolean executed;

    /** Whether it was opened by a BEGIN in autocommit. */
    boolean typed;

    /** Whether a statement opened it on a read-only connection. For a LOB, pgjdbc opens one that can write. */
    boolean beganReadOnly;

    /** The ticket that its commit will carry, once one has been issued. */
    @Nullable
    Ticket ticket;

    /** Whether a COMMIT with that ticket was sent, and its outcome is still open. */
    volatile boolean inDoubt;

    /** Why a failure now can't promise that nothing was committed, if it can't. */
    @Nullable
    String unproven;

    /** Whether a statement that only seems to read was lost where it would have committed by itself. */
    boolean readInFlight;

    /** Whether its COMMIT was sent once and then fenced. */
    boolean fenced;

    /** Whether its marker has once failed through the guard's own fault. */
    boolean missedGuard;

    /** Whether it turned read-only before it had the guard, so that a marker's absence would prove nothing. */
    boolean unmarkable;

    /** Whether it has asked for anything that a replica mustn't be given. */
    boolean needsPrimary;

    /** Whether a replay gave it back keys that the server doesn't know it to have drawn. */
    boolean keptKeys;

    /** Whether the catalog has shown that a rollback undoes all that it has sent so far. */
    boolean reversible;

    /** How often it has been cut off. */
    int losses;

    /** The vendor's error to give instead of a replay, because the application or an administrator meant it to stop. */
    @Nullable
    SQLException veto;

    /** The error that has undone it, if any has. */
    @Nullable
    SQLException undoneBy;

    private final Set<Trait> traits = EnumSet.noneOf(Trait.class);
    private @Nullable Set<Runnable> afterCommit;
    private @Nullable Footprint footprint;

    /** The last statements sent. They join the footprint only when it is needed, which is seldom. */
    private final SqlProfile[] recent = new SqlProfile[MAX_RECENT];

    private int recentCount;

    /** How many of them came before the first write. */
    private int recentReads;

    private boolean queried;
    private boolean sent;
    private boolean wrote;
    private Writing writing = Writing.NEVER;
    private boolean onlyData = true;
    private @Nullable String mayHaveCommitted;
    private @Nullable SQLException doom;

    Transaction(ReplayLog log) {
        this.log = log;
    }

    /** Called before a statement is sent, since it may take effect although no reply comes. */
    void sending(SqlProfile profile, Writing ifItCalls) {
        sent = true;
        reversible = false;
        onlyData &= profile.statements() == 1
                && (profile.effect() == Effect.READ || profile.effect() == Effect.WRITE)
                && !profile.has(Trait.FREEZES)
                && !profile.has(Trait.SETS_LOCALLY)
                && !profile.has(Trait.OPAQUE_STATE);
        traits.addAll(profile.traits());
        queried |= profile.effect() == Effect.READ;
        if (recentCount == 0 || recent[recentCount - 1] != profile) {
            if (recentCount == MAX_RECENT) {
                footprint();
            }
            recent[recentCount++] = profile;
        }
        if (profile.effect().atLeast(Effect.WRITE) && profile.effect() != Effect.BEGIN) {
            wrote = true;
            writing = writing.or(profile.onlyCalls() ? ifItCalls : Writing.PLAINLY);
        }
        recentReads = needsMarker() ? recentReads : recentCount;
    }

    private Footprint footprint() {
        Footprint known = footprint == null ? new Footprint() : footprint;
        footprint = known;
        for (int i = 0; i < recentCount; i++) {
            known.add(recent[i], i < recentReads);
        }
        recentCount = 0;
        recentReads = 0;
        if (known.hasTooManyReads()) {
            noteWrite();
        }
        return known;
    }

    /** Notes work that Rideout can neither see into nor repeat. */
    void unseen(String reason) {
        started = true;
        sent = true;
        noteWrite();
        onlyData = false;
        log.forbid(reason);
    }

    /** Notes something that may commit by itself, or has effects that no rollback undoes. */
    void mayCommit(String reason) {
        unseen(reason);
        if (mayHaveCommitted == null) {
            mayHaveCommitted = reason;
        }
    }

    @Nullable
    String mayHaveCommitted() {
        return mayHaveCommitted;
    }

    /** Whether any statement has gone to the server. */
    boolean sent() {
        return sent;
    }

    /** False only if all its SQL looked like reading. */
    boolean wrote() {
        return wrote;
    }

    /** How likely it is to have written. A query that calls functions counts as the catalog said that it would. */
    Writing writing() {
        return writing;
    }

    /** Whether its commit gets a marker even if the server doesn't see that it wrote. */
    boolean needsMarker() {
        return writing == Writing.PLAINLY;
    }

    void noteWrite() {
        wrote = true;
        writing = Writing.PLAINLY;
    }

    /** Whether each of its statements just read or wrote, and so set nothing, not even for this transaction alone. */
    boolean onlyData() {
        return onlyData;
    }

    /** Whether it has run anything that fixes its snapshot, after which its isolation level can't be set. */
    boolean queried() {
        return wrote || queried;
    }

    boolean has(Trait trait) {
        return traits.contains(trait);
    }

    /** Adds what the catalog says of a routine that it called. */
    void note(Set<Trait> more) {
        traits.addAll(more);
    }

    Set<String> routines() {
        return footprint().routines;
    }

    Set<TableUse> tables() {
        return footprint().tables;
    }

    Set<SqlProfile> reads() {
        return footprint().reads;
    }

    void afterCommit(Runnable action) {
        if (afterCommit == null) {
            afterCommit = new LinkedHashSet<>();
        }
        afterCommit.add(action);
    }

    void announceCommit() {
        for (Runnable action : afterCommit == null ? Set.<Runnable>of() : afterCommit) {
            try {
                action.run();
            } catch (RuntimeException e) {
                // The commit stands, so its caller must not see an error.
                LoggerFactory.getLogger("dev.rideout").error("An afterCommit action threw {}", Causes.describe(e));
            }
        }
    }

    /** From now on only a rollback is accepted, so that nobody commits the second half of a transaction. */
    void doom(SQLException reason) {
        doom = reason;
        log.forbid("it was lost");
    }

    boolean doomed() {
        return doom != null;
    }

    /** Whether this is the very error that it was lost with, as opposed to one from the vendor's driver. */
    @SuppressWarnings("ReferenceEquality")
    boolean doomedBy(SQLException failure) {
        return doom == failure;
    }

    /** After an unknown outcome, no later error may say that nothing was committed. */
    SQLException inLightOfDoom(SQLException later) {
        return doom != null && Failures.UNKNOWN.equals(doom.getSQLState()) ? Failures.mustRollBack(doom) : later;
    }

    void refuseIfDoomed() throws SQLException {
        if (doom != null) {
            throw Failures.mustRollBack(doom);
        }
    }
}
