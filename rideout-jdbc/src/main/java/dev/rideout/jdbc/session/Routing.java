package dev.rideout.jdbc.session;

import dev.rideout.jdbc.endpoint.Endpoint;
import dev.rideout.jdbc.endpoint.Link;
import dev.rideout.jdbc.sql.Effect;
import dev.rideout.jdbc.sql.SqlProfile;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Decides which kind of server a session's work needs, and leaves one that is no longer right for it. */
final class Routing {
    private final Session session;
    private final Endpoint endpoint;

    /** The last transaction that was about to write, or whose write was refused. */
    private @Nullable Transaction writer;

    /** Whether the last link was left because it seemed to take writes, which may have been the session's own SET. */
    private boolean leftForWritable;

    Routing(Session session) {
        this.session = session;
        this.endpoint = session.endpoint;
    }

    void beforeStatement(SqlProfile profile) throws SQLException {
        Transaction transaction = session.transaction;
        transaction.needsPrimary |= !profile.suitsReplica();
        boolean writes = writes(profile) && !choosesOwnMode();
        if (writes) {
            writer = transaction;
        }
        Link link = session.link();
        if (link == null) {
            return;
        }
        leftForWritable &= !link.backend().writable();
        if (link.isFallback()) {
            if (!(mayUseReplica() && (transaction.started || endpoint.isAway()))) {
                session.recovery.leave();
            }
        } else if (link.isDemoted() && !transaction.started) {
            session.recovery.lose(link, "a server that no longer takes writes");
        } else if (link.isReadOnly() && !transaction.doomed()) {
            onReadOnlyPrimary(link, profile, writes);
        } else if (writes(profile) && !link.backend().writable() && mayMove()) {
            leaveIfWritable(link);
        }
    }

    /** On PostgreSQL a session may overrule a read-only default, as one that frees a full disk does. */
    private boolean choosesOwnMode() {
        return session.readOnly || session.state.hasTypedSettings() || !session.transaction.onlyData();
    }

    /**
     * Whether to wait for a writable server before it is sent. A routine may well write nothing, so the server is left to
     * decide about one. So it is about DDL and the like once waiting has stopped, since that may be what ends the window.
     */
    private boolean writes(SqlProfile profile) {
        return profile.effect() == Effect.WRITE
                ? profile.routines().isEmpty()
                : profile.effect() == Effect.MAY_COMMIT && !endpoint.writes().isOpen();
    }

    private static boolean mayWrite(SqlProfile profile) {
        Effect effect = profile.effect();
        return effect == Effect.WRITE || effect == Effect.STANDALONE || effect == Effect.MAY_COMMIT;
    }

    private void onReadOnlyPrimary(Link link, SqlProfile profile, boolean writes) throws SQLException {
        Transaction transaction = session.transaction;
        if (mayWrite(profile) && !link.backend().writable() && leaveIfWritable(link)) {
            return;
        }
        if (mustKeepLink()) {
            return;
        }
        if (writes && endpoint.writes().isOpen() && !transaction.typed) {
            // The link stays, or each refused write would cost the next read a login.
            transaction.started = session.transactional();
            throw session.recovery.giveUp(Failures.unavailable(
                    endpoint.name(), Failures.READ_ONLY, endpoint.writes().refusal()));
        } else if (writes || (!transaction.started && !endpoint.writes().isAway())) {
            session.recovery.leave();
        }
    }

    private boolean mayMove() {
        Transaction transaction = session.transaction;
        return !mustKeepLink() && !transaction.wrote() && transaction.log.refusal() == null;
    }

    /** Only a link that was opened to a writable server has had its history checked, so any other is left before a write. */
    private boolean leaveIfWritable(Link link) {
        try {
            if (leftForWritable || !session.dialect.servers().takesWrites(link.connection())) {
                return false;
            }
            leftForWritable = true;
            session.recovery.leave();
            return true;
        } catch (SQLException e) {
            return session.recovery.noticeLoss(link, e);
        }
    }

    /** Whether leaving a sound link would cost more than the server's own refusal of a write does. */
    boolean mustKeepLink() {
        return session.state.irreplaceable() != null || session.transaction.mayHaveCommitted() != null;
    }

    void writeRefused() {
        writer = session.transaction;
    }

    boolean needsWritable() {
        Transaction transaction = session.transaction;
        return !transaction.doomed() && (transaction == writer || transaction.inDoubt);
    }

    boolean mayUseReplica() {
        return session.readOnly && !session.transaction.needsPrimary;
    }
}
