package dev.rideout.outbox.webhook;

import java.io.File;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.UnrecoverableKeyException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/** Reads the trust store and the key store that settings name. */
public final class Tls {
    private static final String TRUST = "trust-store";
    private static final String KEY = "key-store";
    private static final String PASSWORD = "-password";

    public static final List<String> KEYS = List.of(TRUST, TRUST + PASSWORD, KEY, KEY + PASSWORD);

    private Tls() {}

    /** Without a trust store, the runtime's own authorities are trusted. */
    public static SSLContext context(Map<String, String> settings) {
        try {
            TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            trust.init(load(settings, TRUST));
            KeyManager[] identity = null;
            KeyStore store = load(settings, KEY);
            if (store != null) {
                KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
                keys.init(store, settings.getOrDefault(KEY + PASSWORD, "").toCharArray());
                identity = keys.getKeyManagers();
            }
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(identity, trust.getTrustManagers(), null);
            return context;
        } catch (UnrecoverableKeyException e) {
            throw new IllegalArgumentException(KEY + PASSWORD + " doesn't open the private key in " + KEY, e);
        } catch (GeneralSecurityException e) {
            throw new IllegalArgumentException(TRUST + " or " + KEY + " can't be used for TLS", e);
        }
    }

    private static @Nullable KeyStore load(Map<String, String> settings, String key) {
        String path = settings.get(key);
        String password = settings.get(key + PASSWORD);
        if (path == null) {
            if (password != null) {
                throw new IllegalArgumentException(key + PASSWORD + " is given without " + key);
            }
            return null;
        }
        File file = new File(path);
        if (!file.isFile() || !file.canRead()) {
            throw new IllegalArgumentException(key + " names no file that can be read");
        }
        try {
            KeyStore store = KeyStore.getInstance(file, password == null ? null : password.toCharArray());
            for (String alias : Collections.list(store.aliases())) {
                if (key.equals(KEY) ? store.isKeyEntry(alias) : store.getCertificate(alias) != null) {
                    return store;
                }
            }
        } catch (IOException | GeneralSecurityException e) {
            throw new IllegalArgumentException(
                    e.getCause() instanceof UnrecoverableKeyException
                            ? key + PASSWORD + " doesn't open " + key
                            : key + " is not a PKCS #12 or JKS file",
                    e);
        }
        // Without its password, a PKCS #12 file seems to hold no certificates.
        throw new IllegalArgumentException(key + " holds no " + (key.equals(KEY) ? "private key" : "certificate")
                + (password == null ? ", or needs " + key + PASSWORD : ""));
    }
}
