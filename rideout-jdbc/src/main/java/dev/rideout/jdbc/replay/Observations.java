package dev.rideout.jdbc.replay;

import dev.rideout.jdbc.endpoint.Link;
import java.lang.reflect.Method;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A run of calls on one target, with a digest of their answers. The calls that read a row are kept once for all the rows
 * that are read alike, so a long scan takes no more memory than a short one.
 */
public final class Observations implements Step {
    private static final int OWN_BYTES = 256;
    private static final int RUN_BYTES = 32;
    private static final int FIRST_RUNS = 2;
    private static final @Nullable Method[] NO_METHOD = new Method[1];

    private final Target target;
    private final Values values;
    private final Digest answers = new Digest();
    private final List<Run> runs = new ArrayList<>();
    private final Map<List<Call>, Call[]> patterns = new HashMap<>();

    /** The calls since the last whole row, once they have left the last run's pattern. */
    private final List<Call> tail = new ArrayList<>();

    /** How much of the last run's pattern the calls since the last whole row have followed. */
    private int followed;

    /** The last run, for as long as the calls follow its pattern. */
    private @Nullable Run current;

    /** That pattern's methods and column indexes, laid out for a scan's inner loop. */
    private @Nullable Method[] methods = NO_METHOD;

    private int[] columns = {};
    private long bytes = OWN_BYTES;
    private long reported;

    /** Calls that end with {@code next()}, made so many times over. */
    private static final class Run {
        final Call[] pattern;
        long times = 1;

        Run(Call[] pattern) {
            this.pattern = pattern;
        }
    }

    Observations(Target target, Values values) {
        this.target = target;
        this.values = values;
    }

    @Override
    public Target target() {
        return target;
    }

    /** How much more memory it holds than when this was last asked. */
    long growth() {
        long before = reported;
        reported = bytes + answers.bytes();
        return reported - before;
    }

    /** Whether the rows so far were read with this call next. It has no arguments. */
    @SuppressWarnings("ReferenceEquality") // A handle is always given the same object for the same method.
    public boolean expects(Method method) {
        return methods[followed] == method;
    }

    /** As {@link #expects(Method)}, for a call with a column's index. */
    public boolean expects(Method method, int column) {
        return expects(method) && columns[followed] == column;
    }

    /** As {@link #expects(Method)}, for a call with a column's label. */
    public boolean expects(Method method, @Nullable String column) {
        return expects(method) && current != null && Objects.equals(current.pattern[followed].argument(0), column);
    }

    /** Records the call that was expected, and returns the digest that must be given its answer. */
    public Digest follow() {
        if (++followed == methods.length) {
            followed = 0;
            Objects.requireNonNull(current).times++;
        }
        return answers;
    }

    /** Returns false if the call can't be repeated or its answer can't be compared. */
    boolean add(Method method, @Nullable Object[] arguments, @Nullable Object answer) throws SQLException {
        return addCall(method, arguments) && values.digest(answer, answers);
    }

    private boolean addCall(Method method, @Nullable Object[] arguments) {
        if (current != null) {
            if (current.pattern[followed].is(method, arguments)) {
                follow();
                return true;
            }
            for (int i = 0; i < followed; i++) {
                append(current.pattern[i]);
            }
            followed = 0;
            current = null;
            methods = NO_METHOD;
        }
        Call call = values.call(method, arguments);
        append(call);
        if (method.getName().equals("next")) {
            endRow();
        }
        return call.repeatable();
    }

    private void append(Call call) {
        tail.add(call);
        bytes += call.bytes();
    }

    private void endRow() {
        Call[] pattern = tail.toArray(new Call[0]);
        // Most results have one row, and so nothing to share.
        Call[] known = runs.size() < FIRST_RUNS ? null : patterns.putIfAbsent(Arrays.asList(pattern), pattern);
        if (known != null) {
            bytes -= tail.stream().mapToLong(Call::bytes).sum();
        }
        current = new Run(known == null ? pattern : known);
        runs.add(current);
        methods = new Method[pattern.length];
        columns = new int[pattern.length];
        for (int i = 0; i < pattern.length; i++) {
            methods[i] = pattern[i].method();
            columns[i] = pattern[i].arity() > 0 && pattern[i].argument(0) instanceof Integer index ? index : 0;
        }
        bytes += RUN_BYTES;
        tail.clear();
    }

    @Override
    public boolean replay(Link link) throws SQLException {
        Object physical = target.on(link);
        Digest again = new Digest();
        for (Run run : runs) {
            for (long i = 0; i < run.times; i++) {
                repeat(Arrays.asList(run.pattern), physical, link, again);
            }
        }
        repeat(current == null ? tail : Arrays.asList(current.pattern).subList(0, followed), physical, link, again);
        return again.matches(answers);
    }

    private void repeat(List<Call> calls, Object physical, Link link, Digest digest) throws SQLException {
        for (Call call : calls) {
            Object answer;
            try {
                answer = call.on(physical, link);
            } catch (SQLException e) {
                if (link.lostBy(e)) {
                    throw e;
                }
                answer = e;
            }
            values.digest(answer, digest);
        }
    }
}
