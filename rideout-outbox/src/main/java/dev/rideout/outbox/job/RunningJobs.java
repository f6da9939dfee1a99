package dev.rideout.outbox.job;

import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.store.Sql;
import java.sql.SQLException;
import java.sql.SQLNonTransientException;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;

/** The jobs that an outbox's relays are running in this process, by the object that each handler was given. */
public final class RunningJobs {
    private final Map<Delivery, JobRun> runs = Collections.synchronizedMap(new IdentityHashMap<>());

    /** Ends the job in the handler's transaction or, if the run has lost its claim, rolls that back and throws. */
    public void complete(Sql sql, Delivery job) throws SQLException {
        JobRun run = get(job);
        run.markCompleting();
        if (!JobClaims.finish(sql, run.executor.type, run.job())) {
            // A handler that swallowed the exception could otherwise commit the effect a second time.
            sql.connection().rollback();
            throw new SQLNonTransientException(
                    "This run can't complete job " + job.id() + ": its claim has passed to another run, or the job"
                            + " was completed already. The transaction was rolled back.",
                    "55000");
        }
    }

    JobRun get(Delivery job) {
        JobRun run = runs.get(job);
        if (run == null) {
            throw new IllegalArgumentException("Only a job that is running can be completed. Pass the Delivery that"
                    + " the handler was given, before it returns, to the Outbox that its relay was built on.");
        }
        return run;
    }

    void add(Delivery job, JobRun run) {
        runs.put(job, run);
    }

    void remove(Delivery job) {
        runs.remove(job);
    }
}
