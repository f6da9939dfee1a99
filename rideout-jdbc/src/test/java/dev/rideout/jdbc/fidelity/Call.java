package dev.rideout.jdbc.fidelity;

import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One JDBC call as data, so that a sequence can be run twice, shrunk and printed. */
record Call(
        Slot target,
        String name,
        List<Object> arguments,
        @Nullable Slot result) {
    Call into(Slot slot) {
        return new Call(target, name, arguments, slot);
    }

    Method method() {
        return Arrays.stream(target.type.getMethods())
                .filter(method -> method.getName().equals(name) && method.getParameterCount() == arguments.size())
                .filter(method -> IntStream.range(0, arguments.size())
                        .allMatch(i -> fits(arguments.get(i), method.getParameterTypes()[i])))
                .findFirst()
                .orElseThrow(() -> new AssertionError("No such method: " + this));
    }

    private static boolean fits(@Nullable Object argument, Class<?> parameter) {
        if (argument == null) {
            return !parameter.isPrimitive();
        }
        Class<?> type = argument instanceof Slot slot ? slot.type : argument.getClass();
        return MethodType.methodType(parameter).wrap().returnType().isAssignableFrom(type);
    }

    /** A value as text, the elements of an array included. */
    static String show(@Nullable Object value) {
        String wrapped = Arrays.deepToString(new Object[] {value});
        return value instanceof String ? '"' + value.toString() + '"' : wrapped.substring(1, wrapped.length() - 1);
    }

    @Override
    public String toString() {
        return (result == null ? "" : result + " = ") + target + "." + name
                + arguments.stream().map(Call::show).collect(Collectors.joining(", ", "(", ")"));
    }
}
