package dev.rideout.jdbc.session;

import dev.rideout.jdbc.endpoint.Link;
import dev.rideout.jdbc.replay.Call;
import dev.rideout.jdbc.replay.Target;
import java.lang.reflect.Method;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** The application's {@link ResultSet}. */
final class ResultSetHandle extends Handle implements Target.Returned {
    private final Results results;
    private final @Nullable Target parent;
    private final ResultSet proxy = newProxy(ResultSet.class);
    private ResultSet physical;
    private boolean closed;
    private boolean generatedKeys;

    /** The current row from 0, for as long as the rows are read in order. */
    private int row = -1;

    private boolean inOrder = true;

    ResultSetHandle(Results results, ResultSet physical, @Nullable Target parent) {
        super(results.session());
        this.results = results;
        this.physical = physical;
        this.parent = parent;
    }

    ResultSet proxy() {
        return proxy;
    }

    @SuppressWarnings("ReferenceEquality")
    boolean wraps(ResultSet own) {
        return physical == own;
    }

    @Override
    Object physical() {
        return physical;
    }

    @Override
    public Object on(Link link) {
        return physical;
    }

    @Override
    public @Nullable Target parent() {
        return parent;
    }

    @Override
    public void rebind(Object replayed, Link link) {
        physical = (ResultSet) replayed;
        results.bind(link);
    }

    @Override
    public void replayed() {
        if (closed) {
            Link.quietly(physical::close);
        }
    }

    /** Moves the rows that a lost connection had fetched to another, where the driver allows it. */
    boolean revive(Link fresh) throws SQLException {
        ResultSet revived = session.dialect.revive(physical, results.scrollable(), fresh.connection());
        if (revived != null) {
            physical = revived;
        }
        return revived != null;
    }

    @Override
    @Nullable
    Object call(Method method, @Nullable Object[] arguments) throws SQLException {
        String name = method.getName();
        results.closeWithConnection();
        if (name.equals("isClosed")) {
            return closed || (orphaned() ? results.isClosed() : physical.isClosed());
        }
        if (closed) {
            return Call.invoke(physical, method, arguments);
        }
        switch (name) {
            case "close" -> close();
            case "insertRow", "updateRow", "deleteRow" -> results.write(this, method, arguments);
            case "getStatement" -> {
                try {
                    // Some drivers give generated keys no statement.
                    return Call.invoke(physical, method, arguments) == null && generatedKeys
                            ? null
                            : results.statement();
                } catch (SQLException e) {
                    if (results.isClosed() || !results.linkIsGone()) {
                        throw e;
                    }
                    return results.statement();
                }
            }
            case "getMetaData" -> {
                return DescriptionHandle.of(session, method, () -> results.peek(this, method, arguments));
            }
            case "getWarnings", "clearWarnings" -> {
                return orphaned() ? null : Call.invoke(physical, method, arguments);
            }
            case "getConcurrency" -> {
                return orphaned() && !results.isClosed() ? (Object) results.concurrency() : read(method, arguments);
            }
            case "getFetchSize", "getCursorName" -> {
                return results.peek(this, method, arguments);
            }
            default -> {
                return read(method, arguments);
            }
        }
        return null;
    }

    private @Nullable Object read(Method method, @Nullable Object[] arguments) throws SQLException {
        Object answer = results.read(this, method, arguments);
        String name = method.getName();
        if (name.equals("next")) {
            row++;
        } else if (!name.startsWith("get")) {
            inOrder &= name.equals("wasNull") || name.equals("findColumn") || name.startsWith("is");
        } else if (inOrder && arguments.length > 0) {
            results.mayBeKey(physical, row, arguments[0], generatedKeys, answer);
        }
        return answer;
    }

    void holdsGeneratedKeys() {
        generatedKeys = true;
    }

    /** Whether the vendor's object has lost a connection that the application still has. */
    private boolean orphaned() {
        return results.linkIsGone() && !session.isClosed();
    }

    private void close() throws SQLException {
        closed = true;
        try {
            physical.close();
        } catch (SQLException e) {
            results.ignoreLoss(e);
        }
    }

    @Override
    public String toString() {
        return physical.toString();
    }
}
