package dev.rideout.spring.remote;

import dev.rideout.Policy;
import dev.rideout.http.RideoutHttp;
import java.net.http.HttpClient;
import java.time.Duration;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.http.client.ClientHttpRequestFactoryBuilder;
import org.springframework.boot.http.client.JdkClientHttpRequestFactoryBuilder;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.util.function.SingletonSupplier;

/**
 * Protects every request factory that Boot's builder makes for the JDK's client. RestClient, RestTemplate, HTTP service
 * groups and RestClientSsl all get theirs from that one bean.
 */
final class RequestFactories implements BeanPostProcessor {
    private static final Logger LOG = LoggerFactory.getLogger("dev.rideout");

    /** Boot shows a client's builder and then its factory on one thread. Only the builder has all the settings. */
    private static final ThreadLocal<HttpClient.Builder> BUILDING = new ThreadLocal<>();

    private final Policy policy;
    private final ObjectProvider<RideoutHttp> http;

    RequestFactories(Policy policy, ObjectProvider<RideoutHttp> http) {
        this.policy = policy;
        this.http = http;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof JdkClientHttpRequestFactoryBuilder jdk) {
            return jdk.withHttpClientCustomizer(BUILDING::set).withCustomizer(this::protect);
        }
        if (bean instanceof ClientHttpRequestFactoryBuilder) {
            LOG.warn(
                    "HTTP clients are left without retries, because they come from {} and Rideout needs the JDK's client."
                            + " Set spring.http.clients.imperative.factory=jdk (spring.http.client.factory on Boot 3),"
                            + " or rideout.http.enabled=false.",
                    bean.getClass().getSimpleName());
        }
        return bean;
    }

    /** Neither Boot nor Spring has a hook between making the client and making its factory, so the field is replaced. */
    private void protect(JdkClientHttpRequestFactory factory) {
        HttpClient.Builder settings = BUILDING.get();
        BUILDING.remove();
        DirectFieldAccessor fields = new DirectFieldAccessor(factory);
        if (fields.getPropertyValue("httpClient") instanceof SpringClient) {
            return;
        }
        Duration read = (Duration) fields.getPropertyValue("readTimeout");
        Duration attempt = read;
        if (read != null) {
            // Spring's timer spans all attempts and ends them by cancelling, which no circuit would count. It must
            // outlast a retry that starts just before the deadline, and that retry's body.
            factory.setReadTimeout(policy.deadline().plus(read.multipliedBy(2)));
            attempt = policy.attemptTimeout()
                    .filter(limit -> limit.compareTo(read) < 0)
                    .orElse(read);
        }
        // Not before the first request: a listener of RideoutHttp's may itself be built with a RestClient.
        Supplier<HttpClient> retrying =
                SingletonSupplier.of(() -> http.getObject().client(settings));
        fields.setPropertyValue("httpClient", new SpringClient(retrying, attempt, read));
    }
}
