package dev.rideout.jdbc.fidelity;

import dev.rideout.testkit.FaultProxy;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ParameterMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.Arrays;

/** A variable of the application that a random sequence plays. */
enum Slot {
    CONNECTION(Connection.class),
    STATEMENT(Statement.class),
    PREPARED(PreparedStatement.class),
    CALLABLE(CallableStatement.class),
    ROWS(ResultSet.class),
    OTHER_ROWS(ResultSet.class),
    CATALOG_ROWS(ResultSet.class),
    COLUMNS(ResultSetMetaData.class),
    PARAMETERS(ParameterMetaData.class),
    METADATA(DatabaseMetaData.class),
    SAVEPOINT(Savepoint.class),
    OTHER_SAVEPOINT(Savepoint.class),
    PROXY(FaultProxy.class);

    final Class<?> type;

    Slot(Class<?> type) {
        this.type = type;
    }

    /** A call on what this variable holds. An argument that is a slot stands for what that holds. */
    Call call(String method, Object... arguments) {
        return new Call(this, method, Arrays.asList(arguments), null);
    }
}
