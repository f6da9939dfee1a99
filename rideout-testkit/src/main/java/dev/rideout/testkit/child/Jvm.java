package dev.rideout.testkit.child;

import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The command for a child JVM that starts fast and stays small, as in {@code Jvm.command(List.of(), Main.class)}. */
public final class Jvm {
    private Jvm() {}

    /** With all of this JVM's classes. A jar that only names others in its manifest serves too. */
    public static List<String> command(List<String> options, Class<?> main, String... arguments) {
        String classPath = Stream.of("java.class.path", "jdk.module.path")
                .flatMap(name -> Stream.of(System.getProperty(name, "").split(File.pathSeparator)))
                .filter(entry -> !entry.isEmpty())
                .map(entry -> Path.of(entry).toAbsolutePath().toString())
                .collect(Collectors.joining(File.pathSeparator));
        return command(options, classPath, main, arguments);
    }

    public static List<String> command(List<String> options, String classPath, Class<?> main, String... arguments) {
        List<String> words = new ArrayList<>();
        words.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        words.addAll(List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"));
        words.addAll(options);
        words.addAll(List.of("-cp", classPath, main.getName()));
        words.addAll(List.of(arguments));
        return words;
    }
}
