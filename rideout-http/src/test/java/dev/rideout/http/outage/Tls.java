package dev.rideout.http.outage;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.List;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** A new certificate for 127.0.0.1: with its key for HAProxy, and as the only one that clients trust. */
record Tls(String pem, SSLContext context, X509TrustManager trust) {
    static Tls create(Path folder) throws Exception {
        Path certificate = folder.resolve("site.crt");
        Path key = folder.resolve("site.key");
        List<String> words = new ArrayList<>(List.of("openssl", "req", "-x509", "-nodes", "-days", "2"));
        words.addAll(List.of("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"));
        words.addAll(List.of("-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"));
        words.addAll(List.of("-out", certificate.toString(), "-keyout", key.toString()));
        assertThat(new ProcessBuilder(words).start().waitFor())
                .as("exit status of openssl")
                .isZero();

        KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
        store.load(null, null);
        try (InputStream in = Files.newInputStream(certificate)) {
            store.setCertificateEntry(
                    "site", CertificateFactory.getInstance("X.509").generateCertificate(in));
        }
        TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        factory.init(store);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, factory.getTrustManagers(), null);
        return new Tls(Files.readString(certificate) + Files.readString(key), context, (X509TrustManager)
                factory.getTrustManagers()[0]);
    }
}
