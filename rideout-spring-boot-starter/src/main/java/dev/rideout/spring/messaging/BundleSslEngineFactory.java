package dev.rideout.spring.messaging;

import java.security.KeyStore;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import org.apache.kafka.common.security.auth.SslEngineFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.SslOptions;

/** Gives Kafka's clients the TLS of one of Boot's SSL bundles. It is public only so that Kafka can create it. */
public final class BundleSslEngineFactory implements SslEngineFactory {
    static final String BUNDLE = "rideout.ssl.bundle";

    private @Nullable SslBundle bundle;

    @Override
    public void configure(Map<String, ?> settings) {
        bundle = (SslBundle) settings.get(BUNDLE);
    }

    @Override
    public SSLEngine createClientSslEngine(String host, int port, String endpointIdentification) {
        SSLEngine engine = bundle().createSslContext().createSSLEngine(host, port);
        engine.setUseClientMode(true);
        SSLParameters parameters = limited(engine.getSSLParameters(), bundle().getOptions());
        parameters.setEndpointIdentificationAlgorithm(endpointIdentification);
        engine.setSSLParameters(parameters);
        return engine;
    }

    private static SSLParameters limited(SSLParameters parameters, SslOptions options) {
        Optional.ofNullable(options.getCiphers()).ifPresent(parameters::setCipherSuites);
        Optional.ofNullable(options.getEnabledProtocols()).ifPresent(parameters::setProtocols);
        return parameters;
    }

    @Override
    public SSLEngine createServerSslEngine(String host, int port) {
        throw new UnsupportedOperationException("This is for clients");
    }

    @Override
    public boolean shouldBeRebuilt(Map<String, Object> settings) {
        return false;
    }

    @Override
    public Set<String> reconfigurableConfigs() {
        return Set.of();
    }

    @Override
    public @Nullable KeyStore keystore() {
        return bundle().getStores().getKeyStore();
    }

    @Override
    public @Nullable KeyStore truststore() {
        return bundle().getStores().getTrustStore();
    }

    @Override
    public void close() {}

    private SslBundle bundle() {
        return Objects.requireNonNull(bundle, BUNDLE);
    }
}
