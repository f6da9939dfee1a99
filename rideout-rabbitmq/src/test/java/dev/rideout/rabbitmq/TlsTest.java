package dev.rideout.rabbitmq;

import static dev.rideout.rabbitmq.Broker.SERVER;
import static dev.rideout.rabbitmq.Sending.DELIVERED;
import static dev.rideout.rabbitmq.Sending.message;
import static dev.rideout.rabbitmq.Sending.outage;
import static dev.rideout.rabbitmq.Sending.send;
import static dev.rideout.rabbitmq.Sending.started;
import static dev.rideout.rabbitmq.Sending.tlsSettings;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.SocketConfigurator;
import dev.rideout.outbox.Destination;
import dev.rideout.outbox.Outcome;
import java.security.cert.CertificateException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.net.SocketFactory;
import javax.net.ssl.SSLHandshakeException;
import org.junit.jupiter.api.Test;

class TlsTest {
    private static Outcome sendWith(Map<String, String> settings) throws Exception {
        String queue = Broker.newQueue();
        try (Destination destination = started(RabbitMqDestination.of(settings))) {
            Outcome outcome = send(destination, message(queue));
            assertThat(Broker.drain(queue)).hasSize(outcome.equals(DELIVERED) ? 1 : 0);
            return outcome;
        }
    }

    @Test
    void aTrustedBrokerGetsTheMessageFromAClientWithACertificate() throws Exception {
        Map<String, String> settings = tlsSettings();
        assertThat(sendWith(settings)).isEqualTo(DELIVERED);

        settings.keySet().removeAll(Broker.CERTIFICATE.keyStore().keySet());
        assertThat(sendWith(settings)).isInstanceOf(Outcome.Unavailable.class);
    }

    @Test
    void anUnknownCertificateIsRefusedWhateverElseIsSet() throws Exception {
        for (Map<String, String> more :
                List.of(Map.<String, String>of(), Map.of("ssl.algorithm", "TLSv1.2"), Broker.CERTIFICATE.keyStore())) {
            Map<String, String> settings = new HashMap<>(more);
            settings.put("uri", Broker.tlsUri());
            assertThat(outage(sendWith(settings)))
                    .isInstanceOf(SSLHandshakeException.class)
                    .hasMessageContaining("certification path");
        }
    }

    @Test
    void aTrustedCertificateOfAnotherHostNameIsRefused() throws Exception {
        Map<String, String> settings = tlsSettings();
        settings.put("uri", Broker.tlsUri().replace("127.0.0.1", "localhost"));
        assertThat(outage(sendWith(settings)))
                .hasCauseInstanceOf(CertificateException.class)
                .hasMessageContaining("localhost");
    }

    @Test
    void theSaslMechanismReachesTheBroker() throws Exception {
        Map<String, String> settings = tlsSettings();
        settings.put("sasl.mechanism", "EXTERNAL");
        // The node lacks the plugin for it.
        assertThat(outage(sendWith(settings))).hasMessageContaining("No compatible authentication mechanism");
    }

    @Test
    void aFactoryPassesItsTlsOnAndStaysAsItWas() throws Exception {
        ConnectionFactory factory = ClientSettings.parse(tlsSettings());
        SocketConfigurator configurator = factory.getSocketConfigurator();
        var handler = factory.getExceptionHandler();
        try (Destination destination = started(RabbitMqDestination.of(factory, ""))) {
            factory.setPassword("changed later");
            assertThat(send(destination, message(Broker.newQueue()))).isEqualTo(DELIVERED);
        }
        assertThat(factory.isAutomaticRecoveryEnabled()).isTrue();
        assertThat(factory.getSocketConfigurator()).isSameAs(configurator);
        assertThat(factory.getExceptionHandler()).isSameAs(handler);
    }

    @Test
    void aFactoryThatAsksForTlsNeverSendsPlainText() throws Exception {
        ConnectionFactory factory = ClientSettings.parse(tlsSettings());
        factory.setPort(SERVER.port());
        factory.setSocketFactory(SocketFactory.getDefault());
        try (Destination destination = started(RabbitMqDestination.of(factory, ""))) {
            assertThatThrownBy(destination::probe).hasMessageContaining("plain sockets");
        }

        ConnectionFactory netty = new ConnectionFactory();
        netty.netty().sslContextFactory(name -> {
            throw new AssertionError("Nothing connects");
        });
        assertThatThrownBy(() -> RabbitMqDestination.of(netty, "")).hasMessageContaining("useSslProtocol");
        assertThat(netty.isSSL()).isTrue();
    }
}
