package dev.rideout.jdbc.replay;

import java.lang.reflect.Method;
import java.util.List;

/** A sequence of calls on a result set, with their methods and column indexes laid out for a scan's inner loop. */
final class Pattern {
    final List<Call> calls;
    final Method[] methods;
    final int[] columns;

    Pattern(List<Call> sequence) {
        calls = List.copyOf(sequence);
        methods = new Method[calls.size()];
        columns = new int[calls.size()];
        for (int i = 0; i < methods.length; i++) {
            Call call = calls.get(i);
            methods[i] = call.method();
            columns[i] = call.arity() > 0 && call.argument(0) instanceof Integer index ? index : 0;
        }
    }

    /** Whether it moves on from a row, as opposed to onto the first. */
    boolean endsRow() {
        return methods.length > 1 && methods[methods.length - 1].getName().equals("next");
    }
}
