package dev.rideout.jdbc.outage;

import static dev.rideout.jdbc.outage.Sql.insertSql;
import static dev.rideout.testkit.RequestMatcher.commit;
import static dev.rideout.testkit.RequestMatcher.running;

import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.H2Server;
import dev.rideout.testkit.RequestMatcher;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;

final class H2Vendor extends Vendor {
    @Override
    DatabaseServer launch() {
        // The default of 2 s is too close to how long a late COMMIT holds its locks.
        return H2Server.launch(Map.of("DEFAULT_LOCK_TIMEOUT", "30000"));
    }

    /**
     * If H2 writes its file during a rollback, it restores a row twice, and the second time over whatever another
     * transaction has made of it. Without a write delay, every commit writes the file.
     */
    @Override
    AutoCloseable forContendedRollbacks(Connection admin) throws SQLException {
        Sql.execute(admin, "SET WRITE_DELAY 600000");
        return () -> Sql.execute(admin, "SET WRITE_DELAY 0");
    }

    @Override
    String withSettings(String url, List<String> settings) {
        return url + ";" + String.join(";", settings);
    }

    @Override
    String setTenant(String value) {
        return "SET @tenant = '" + value + "'";
    }

    @Override
    String readTenant() {
        return "SELECT @tenant";
    }

    @Override
    String setLockTimeout(int millis) {
        return "SET LOCK_TIMEOUT " + millis;
    }

    @Override
    String lockTimeoutState() {
        return "HYT00";
    }

    @Override
    String readLockTimeout() {
        return "SELECT LOCK_TIMEOUT()";
    }

    @Override
    String readIsolation() {
        return "SELECT isolation_level FROM information_schema.sessions WHERE session_id = SESSION_ID()";
    }

    @Override
    RequestMatcher fenceCommit() {
        return running("INTO rideout.commit_guard").and(commit().negate());
    }

    @Override
    String countEndlessQueries() {
        return "SELECT count(*) FROM information_schema.sessions"
                + " WHERE executing_statement LIKE '%AS endless%' AND session_id <> SESSION_ID()";
    }

    @Override
    String countLockWaiters() {
        return "SELECT count(*) FROM information_schema.sessions WHERE blocker_id IS NOT NULL";
    }

    @Override
    String writeInsideQuery(long op) {
        return "SELECT op FROM FINAL TABLE (" + insertSql(op) + ")";
    }

    @Override
    String raise(String state, String message) {
        return "SELECT SIGNAL('" + state + "', '" + message + "')";
    }

    @Override
    String endSessions() {
        return "SELECT count(ABORT_SESSION(session_id)) FROM information_schema.sessions WHERE user_name = 'APP'";
    }

    @Override
    void forbidEndingSessions(Connection admin) {
        // Only administrators may, from the start.
    }

    @Override
    public String toString() {
        return "H2";
    }
}
