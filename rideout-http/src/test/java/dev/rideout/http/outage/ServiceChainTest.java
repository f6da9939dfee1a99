package dev.rideout.http.outage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Policy;
import dev.rideout.http.RideoutHttp;
import dev.rideout.http.servlet.RetriedFilter;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.Protocol;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.catalina.Context;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.descriptor.web.FilterDef;
import org.apache.tomcat.util.descriptor.web.FilterMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A caller, then three services, each on a Tomcat of its own. The last is down, and every hop makes three attempts. */
class ServiceChainTest extends Site {
    /** The circuit and the budget would end the storm by themselves, and hide what the filter does. */
    private static final Policy UNRESTRAINED = Policy.of(
            Map.of("open-after-failures", "1000", "open-at-failure-rate", "none", "retry-budget", "unlimited"));

    private static final Order ORDER = new Order("caller", Order.Kind.PUT, 1);

    private final AtomicInteger reachedLast = new AtomicInteger();

    private interface Handler {
        void handle(HttpServletResponse response) throws IOException;
    }

    @ParameterizedTest
    @EnumSource
    void theLastServiceGetsThreeRequestsForOneCall(Library library) throws Exception {
        Outcome outcome = callChain(library, Policy.defaults(), true, unavailable());

        assertThat(outcome)
                .isInstanceOfSatisfying(
                        Outcome.Answered.class,
                        answer -> assertThat(answer.status()).isEqualTo(503));
        assertThat(reachedLast).hasValue(3);
    }

    @ParameterizedTest
    @EnumSource
    void soDoesOneThatResetsItsConnections(Library library) throws Exception {
        FaultProxy last = own(FaultProxy.start("127.0.0.1", unavailable().getPort(), Protocol.OPAQUE));
        last.refuse();

        Outcome outcome = callChain(library, Policy.defaults(), true, Wire.HTTP_1_1.origin(last.port()));

        assertThat(outcome)
                .isInstanceOfSatisfying(
                        Outcome.Answered.class,
                        answer -> assertThat(answer.status()).isEqualTo(502));
        assertThat(last.accepted()).isEqualTo(3);
    }

    @Test
    void theFilterAloneKeepsItToThree() throws Exception {
        callChain(Library.JDK_SEND, UNRESTRAINED, true, unavailable());

        assertThat(reachedLast).hasValue(3);
    }

    @Test
    void withoutTheFilterTheAttemptsMultiply() throws Exception {
        callChain(Library.JDK_SEND, UNRESTRAINED, false, unavailable());

        assertThat(reachedLast).hasValue(27);
    }

    private Outcome callChain(Library library, Policy policy, boolean filtered, URI last) throws Exception {
        URI second = service(filtered, relayTo(last, client(library, policy)));
        URI first = service(filtered, relayTo(second, client(library, policy)));
        return client(library, policy).call(first, ORDER);
    }

    private Library.Caller client(Library library, Policy policy) {
        return library.through(own(RideoutHttp.builder().policy(policy).build()), Wire.HTTP_1_1, tls);
    }

    /** Passes on the status alone, so any mark on the response is the filter's. */
    private static Handler relayTo(URI next, Library.Caller client) {
        return response ->
                response.sendError(client.call(next, ORDER) instanceof Outcome.Answered answer ? answer.status() : 502);
    }

    private URI unavailable() throws Exception {
        return service(false, response -> {
            reachedLast.incrementAndGet();
            response.sendError(503);
        });
    }

    private URI service(boolean filtered, Handler handler) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setSilent(true);
        // Tomcat keeps its first folder in a system property, and would create it again for every later server.
        System.setProperty("catalina.home", folder.toString());
        tomcat.setBaseDir(Files.createTempDirectory(folder, "tomcat").toString());
        tomcat.setPort(0);
        Connector connector = tomcat.getConnector();
        connector.setProperty("address", "127.0.0.1");

        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "orders", new HttpServlet() {
                    @Override
                    protected void service(HttpServletRequest request, HttpServletResponse response)
                            throws IOException {
                        request.getInputStream().readAllBytes();
                        handler.handle(response);
                    }
                })
                .addMapping("/*");
        if (filtered) {
            FilterDef filter = new FilterDef();
            filter.setFilterName("retried");
            filter.setFilterClass(RetriedFilter.class.getName());
            context.addFilterDef(filter);
            FilterMap mapping = new FilterMap();
            mapping.setFilterName("retried");
            mapping.addURLPattern("/*");
            context.addFilterMap(mapping);
        }

        tomcat.start();
        own(() -> {
            tomcat.stop();
            tomcat.destroy();
        });
        return Wire.HTTP_1_1.origin(connector.getLocalPort());
    }
}
