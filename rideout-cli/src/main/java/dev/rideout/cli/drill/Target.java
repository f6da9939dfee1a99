package dev.rideout.cli.drill;

import dev.rideout.cli.command.Login;
import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.FaultProxy;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The database under drill. Closing it removes all that the drill put there. */
interface Target extends AutoCloseable {
    /** For the report. Holds no secret. */
    String description();

    /** Reaches the database past every proxy. */
    Login direct();

    /** A new proxy for each server, the primary's first. */
    List<FaultProxy> newProxies();

    Login through(List<FaultProxy> proxies);

    /** An existing schema that belongs to the drill. */
    String schema();

    /** Settings that Rideout needs on this database. */
    Map<String, String> settings();

    /** The server, if it is the drill's own and so may be stopped or killed. */
    Optional<DatabaseServer> server();

    /** Whether a proxy can tell a COMMIT from other traffic, which it cannot under encryption. */
    boolean showsCommits();

    @Override
    void close();
}
