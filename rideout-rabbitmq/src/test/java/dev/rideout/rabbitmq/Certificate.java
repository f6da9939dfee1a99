package dev.rideout.rabbitmq;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.Map;
import java.util.stream.Stream;

/** A throwaway certificate for a broker at 127.0.0.1, one for its client, and the client's stores. */
final class Certificate {
    static final String PASSWORD = "store-secret";

    private final Path folder;

    Certificate() {
        try {
            folder = Files.createTempDirectory("rideout-tls-");
            folder.toFile().deleteOnExit();
            String request = "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1";
            openssl(request
                    + " -subj /CN=broker -addext subjectAltName=IP:127.0.0.1 -out server.crt -keyout server.key");
            openssl(request + " -subj /CN=clients -out client.crt -keyout client.key");
            openssl(request + " -subj /CN=app -CA client.crt -CAkey client.key -out app.crt -keyout app.key"
                    + " -addext basicConstraints=CA:FALSE");
            openssl("pkcs12 -export -in app.crt -inkey app.key -out key.p12 -passout pass:" + PASSWORD);
            writeTrustStore();
            // Under root, the broker runs as another user.
            Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwx--x--x"));
            try (Stream<Path> files = Files.list(folder)) {
                for (Path file : files.toList()) {
                    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r--r--"));
                    file.toFile().deleteOnExit();
                }
            }
        } catch (IOException | InterruptedException | GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private void openssl(String arguments) throws IOException, InterruptedException {
        Process process = new ProcessBuilder(("openssl " + arguments).split(" "))
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (process.waitFor() != 0) {
            throw new IOException(output);
        }
    }

    private void writeTrustStore() throws IOException, GeneralSecurityException {
        KeyStore store = KeyStore.getInstance("PKCS12");
        store.load(null, null);
        try (InputStream in = Files.newInputStream(folder.resolve("server.crt"));
                OutputStream out = Files.newOutputStream(folder.resolve("trust.p12"))) {
            store.setCertificateEntry(
                    "broker", CertificateFactory.getInstance("X.509").generateCertificate(in));
            store.store(out, PASSWORD.toCharArray());
        }
    }

    String file(String name) {
        return folder.resolve(name).toString();
    }

    Map<String, String> trustStore() {
        return Map.of("ssl.trust.store", file("trust.p12"), "ssl.trust.store.password", PASSWORD);
    }

    Map<String, String> keyStore() {
        return Map.of("ssl.key.store", file("key.p12"), "ssl.key.store.password", PASSWORD);
    }
}
