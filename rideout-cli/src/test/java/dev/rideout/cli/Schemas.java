package dev.rideout.cli;

import dev.rideout.testkit.DatabaseServer;
import dev.rideout.testkit.MariaDbServer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** What a server's administrator sees. */
public final class Schemas {
    private Schemas() {}

    public static List<String> on(DatabaseServer server) throws SQLException {
        var names = new ArrayList<String>();
        try (Connection connection = server.connect(DatabaseServer.DATABASE, server.admin());
                ResultSet row = server instanceof MariaDbServer
                        ? connection.getMetaData().getCatalogs()
                        : connection.getMetaData().getSchemas()) {
            while (row.next()) {
                names.add(row.getString(1).toLowerCase(Locale.ROOT));
            }
        }
        return names;
    }
}
