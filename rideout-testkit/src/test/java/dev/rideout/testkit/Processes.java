package dev.rideout.testkit;

import dev.rideout.testkit.child.Jvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;

/** For tests of what a JVM's servers leave behind. */
final class Processes {
    private Processes() {}

    /** Starts a JVM whose servers keep their files in the given folder. */
    static Process start(Class<?> main, Path temp) throws IOException {
        // Under root, a server's user must be able to pass through.
        Files.setPosixFilePermissions(temp, PosixFilePermissions.fromString("rwx--x--x"));
        return new ProcessBuilder(Jvm.command(List.of("-Djava.io.tmpdir=" + temp), main))
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
    }

    /** An orphan that nobody reaps counts as alive, but has no command any more. */
    static boolean isGone(ProcessHandle process) {
        return !process.isAlive() || process.info().command().isEmpty();
    }
}
