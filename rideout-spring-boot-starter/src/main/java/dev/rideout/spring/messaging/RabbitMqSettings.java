package dev.rideout.spring.messaging;

import com.rabbitmq.client.Address;
import com.rabbitmq.client.AddressResolver;
import com.rabbitmq.client.ConnectionFactory;
import dev.rideout.spring.setup.BadSettingException;
import dev.rideout.spring.setup.Sections;
import java.net.URI;
import java.net.URISyntaxException;
import java.security.GeneralSecurityException;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.SslBundleKey;
import org.springframework.boot.ssl.SslOptions;
import org.springframework.boot.ssl.jks.JksSslStoreBundle;
import org.springframework.boot.ssl.jks.JksSslStoreDetails;
import org.springframework.context.ApplicationContext;

/** Reads {@code spring.rabbitmq} as Boot does, but without Spring AMQP. */
final class RabbitMqSettings {
    private static final String ROOT = "spring.rabbitmq.";

    private final ApplicationContext context;
    private final Binder binder;
    private final Section ssl;

    RabbitMqSettings(ApplicationContext context) {
        this.context = context;
        binder = Binder.get(context.getEnvironment());
        ssl = new Section(
                context.getEnvironment(),
                ROOT + "ssl",
                "enabled",
                "bundle",
                "algorithm",
                "validate-server-certificate",
                "verify-hostname",
                "key-store",
                "key-store-type",
                "key-store-password",
                "key-store-algorithm",
                "trust-store",
                "trust-store-type",
                "trust-store-password",
                "trust-store-algorithm");
    }

    ConnectionFactory factory() {
        Cluster factory = new Cluster();
        text("username").ifPresent(factory::setUsername);
        text("password").ifPresent(factory::setPassword);
        text("virtual-host").ifPresent(host -> factory.setVirtualHost(host.isEmpty() ? "/" : host));
        factory.setConnectionTimeout(
                time("connection-timeout", ChronoUnit.MILLIS).orElse(2000));
        factory.setRequestedHeartbeat(
                time("requested-heartbeat", ChronoUnit.SECONDS).orElse(10));
        time("channel-rpc-timeout", ChronoUnit.MILLIS).ifPresent(factory::setChannelRpcTimeout);
        binder.bind(ROOT + "requested-channel-max", Integer.class).ifBound(factory::setRequestedChannelMax);

        Optional<SslBundle> bundle = Brokers.bundle(context, ssl);
        boolean tls = ssl.flag("enabled", false) || bundle.isPresent();
        List<Address> nodes = new ArrayList<>();
        ServiceConnection details =
                ServiceConnection.find(context, "RabbitConnectionDetails").orElse(null);
        if (details != null) {
            details.get("getUsername", String.class).ifPresent(factory::setUsername);
            details.get("getPassword", String.class).ifPresent(factory::setPassword);
            details.get("getVirtualHost", String.class).ifPresent(factory::setVirtualHost);
            for (ServiceConnection node : details.parts("getAddresses")) {
                nodes.add(new Address(
                        node.get("host", String.class).orElseThrow(),
                        node.get("port", Integer.class).orElseThrow()));
            }
            Optional<SslBundle> configured = bundle;
            bundle = details.get("getSslBundle", SslBundle.class).or(() -> configured);
            tls |= bundle.isPresent();
        } else {
            List<String> addresses = binder.bind(ROOT + "addresses", Bindable.listOf(String.class))
                    .orElseGet(List::of);
            tls |= addresses.stream().anyMatch(address -> address.startsWith("amqps://"));
            int usualPort = tls ? ConnectionFactory.DEFAULT_AMQP_OVER_SSL_PORT : ConnectionFactory.DEFAULT_AMQP_PORT;
            for (String address : addresses) {
                nodes.add(node(address, usualPort, nodes.isEmpty() ? factory : new ConnectionFactory()));
            }
            if (nodes.isEmpty()) {
                nodes.add(new Address(
                        text("host").orElse("localhost"),
                        binder.bind(ROOT + "port", Integer.class).orElseGet(() -> usualPort)));
            }
        }
        factory.connectTo(nodes);
        if (tls) {
            secure(factory, bundle.orElseGet(this::stores));
        }
        return factory;
    }

    /** Reads an address, and gives the factory its login and virtual host, if it has them. */
    private static Address node(String address, int usualPort, ConnectionFactory login) {
        try {
            // The scheme has been seen to, and amqps would have the client set up TLS by itself.
            URI uri = new URI(
                    "amqp://" + address.strip().replaceFirst("^amqps?://", "").replaceFirst("/$", ""));
            if (uri.getHost() != null) {
                login.setUri(uri);
                return new Address(uri.getHost(), uri.getPort() < 0 ? usualPort : uri.getPort());
            }
        } catch (URISyntaxException | GeneralSecurityException | IllegalArgumentException e) {
            throw badAddress();
        }
        throw badAddress();
    }

    // With no cause, whose message would show the password.
    private static BadSettingException badAddress() {
        return new BadSettingException(
                ROOT + "addresses",
                "Expected [amqp[s]://][user:password@]host[:port][/vhost], with special characters percent-encoded.");
    }

    private void secure(ConnectionFactory factory, SslBundle bundle) {
        for (String check : List.of("validate-server-certificate", "verify-hostname")) {
            if (!ssl.flag(check, true)) {
                throw ssl.bad(check, "Rideout always checks the broker's certificate and name. Give it a trust store.");
            }
        }
        try {
            factory.useSslProtocol(bundle.createSslContext());
        } catch (RuntimeException e) {
            throw new BadSettingException(
                    ssl.prefix(), "A store can't be loaded: check its location, type and password.");
        }
        factory.enableHostnameVerification();
        SslOptions options = bundle.getOptions();
        factory.setSocketConfigurator(factory.getSocketConfigurator().andThen(socket -> {
            if (socket instanceof SSLSocket secured) {
                Optional.ofNullable(options.getCiphers()).ifPresent(secured::setEnabledCipherSuites);
                Optional.ofNullable(options.getEnabledProtocols()).ifPresent(secured::setEnabledProtocols);
            }
        }));
    }

    private SslBundle stores() {
        return SslBundle.of(
                new JksSslStoreBundle(store("key-store", "PKCS12"), store("trust-store", "JKS")),
                ssl.text("key-store-password").map(SslBundleKey::of).orElse(SslBundleKey.NONE),
                SslOptions.NONE,
                ssl.text("algorithm").orElse(SslBundle.DEFAULT_PROTOCOL));
    }

    private @Nullable JksSslStoreDetails store(String key, String usualType) {
        // The JVM's default is used, which stands in for these two and no other.
        ssl.choice(key + "-algorithm", "SunX509", "PKIX");
        if (ssl.text(key).isEmpty()) {
            return null;
        }
        return new JksSslStoreDetails(
                ssl.text(key + "-type").orElse(usualType),
                null,
                // Spring AMQP looks for a bare path on the class path.
                ssl.text(key)
                        .map(place -> place.contains(":") ? place : "classpath:" + place)
                        .orElse(null),
                ssl.text(key + "-password").orElse(null));
    }

    private Optional<String> text(String key) {
        return Optional.ofNullable(binder.bind(ROOT + key, String.class).orElse(null));
    }

    private Optional<Integer> time(String key, ChronoUnit unit) {
        return text(key)
                .map(text -> Sections.checked(ROOT + key, () -> (int) Math.min(
                        DurationStyle.detectAndParse(text, unit).dividedBy(unit.getDuration()), Integer.MAX_VALUE)));
    }

    /** A factory that tries several nodes, where the client's own knows one host. */
    private static final class Cluster extends ConnectionFactory {
        private List<Address> nodes = List.of();

        void connectTo(List<Address> all) {
            nodes = List.copyOf(all);
            setHost(all.get(0).getHost());
            setPort(all.get(0).getPort());
        }

        @Override
        protected AddressResolver createAddressResolver(List<Address> first) {
            return super.createAddressResolver(nodes);
        }
    }
}
