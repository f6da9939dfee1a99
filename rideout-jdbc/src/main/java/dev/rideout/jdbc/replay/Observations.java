package dev.rideout.jdbc.replay;

import dev.rideout.jdbc.endpoint.Link;
import java.lang.reflect.Method;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A run of calls on one target, with a digest of their answers. The calls that read a row are kept once for all the rows
 * that are read alike, so a long scan takes no more memory than a short one.
 */
final class Observations implements Step {
    private static final int OWN_BYTES = 256;
    private static final int RUN_BYTES = 32;

    private final Target target;
    private final Values values;
    private final Digest answers = new Digest();
    private final List<Run> runs = new ArrayList<>();
    private final Map<List<Call>, List<Call>> patterns = new HashMap<>();

    /** The calls since the last whole row, once they have left the last run's pattern. */
    private final List<Call> tail = new ArrayList<>();

    /** How much of the last run's pattern the calls since the last whole row have followed. */
    private int followed;

    private long bytes = OWN_BYTES;

    /** Calls that end with {@code next()}, made so many times over. */
    private static final class Run {
        final List<Call> pattern;
        long times = 1;

        Run(List<Call> pattern) {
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

    long bytes() {
        return bytes + answers.bytes();
    }

    /** Returns false if the call can't be repeated or its answer can't be compared. */
    boolean add(Method method, @Nullable Object[] arguments, @Nullable Object answer) throws SQLException {
        return addCall(method, arguments) && values.digest(answer, answers);
    }

    private boolean addCall(Method method, @Nullable Object[] arguments) {
        if (tail.isEmpty() && !runs.isEmpty()) {
            Run last = runs.get(runs.size() - 1);
            if (last.pattern.get(followed).is(method, arguments)) {
                followed = (followed + 1) % last.pattern.size();
                last.times += followed == 0 ? 1 : 0;
                return true;
            }
            last.pattern.subList(0, followed).forEach(this::append);
            followed = 0;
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
        List<Call> pattern = patterns.get(tail);
        if (pattern == null) {
            pattern = List.copyOf(tail);
            patterns.put(pattern, pattern);
        } else {
            bytes -= tail.stream().mapToLong(Call::bytes).sum();
        }
        runs.add(new Run(pattern));
        bytes += RUN_BYTES;
        tail.clear();
    }

    @Override
    public boolean replay(Link link) throws SQLException {
        Object physical = target.on(link);
        Digest again = new Digest();
        for (Run run : runs) {
            for (long i = 0; i < run.times; i++) {
                repeat(run.pattern, physical, link, again);
            }
        }
        repeat(followed > 0 ? runs.get(runs.size() - 1).pattern.subList(0, followed) : tail, physical, link, again);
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
