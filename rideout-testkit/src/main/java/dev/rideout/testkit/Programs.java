package dev.rideout.testkit;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The installed programs that private servers are made of. */
final class Programs {
    private Programs() {}

    /** PATH, and then further folders: Debian keeps servers in some that an ordinary user's PATH lacks. */
    static String searchPath(String... further) {
        return String.join(
                File.pathSeparator,
                Stream.concat(Stream.of(System.getenv().getOrDefault("PATH", "")), Stream.of(further))
                        .toList());
    }

    static Optional<Path> find(String searchPath, String program) {
        return Stream.of(searchPath.split(File.pathSeparator))
                .map(folder -> Path.of(folder, program).toAbsolutePath())
                .filter(Files::isExecutable)
                .findFirst();
    }

    /** The command that writes a key, and a certificate for {@value DatabaseServer#HOST} that signs itself. */
    static List<String> selfSigning(Path certificate, Path key) {
        List<String> words = new ArrayList<>(List.of("openssl", "req", "-x509", "-nodes", "-days", "2"));
        words.addAll(List.of("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"));
        words.addAll(List.of("-subj", "/CN=" + DatabaseServer.HOST));
        words.addAll(List.of("-addext", "subjectAltName=IP:" + DatabaseServer.HOST));
        words.addAll(List.of("-out", certificate.toString(), "-keyout", key.toString()));
        return words;
    }
}
