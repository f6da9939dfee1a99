package dev.rideout.outbox;

import dev.rideout.testkit.Fault;
import dev.rideout.testkit.FaultProxy;
import dev.rideout.testkit.RequestMatcher;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** H2 is missing because it can't end a transaction that stands still. */
@ParameterizedClass
@EnumSource(names = {"POSTGRESQL", "MARIADB"})
class FrozenRelayTest extends OutboxFixture {
    @Parameter
    Vendor vendor;

    @Override
    Vendor vendor() {
        return vendor;
    }

    @Test
    void aRelayThatFreezesWithTheRoutersLockLosesIt() throws Exception {
        Arrivals arrivals = new Arrivals();
        FaultProxy proxy = proxy();
        Outbox freezing =
                Outbox.builder(plain(server.url(proxy))).schema(schema).open();
        closeLater(relay(freezing, Subscription.handler("d", arrivals)).start());
        Fault frozen = proxy.deliverLate(RequestMatcher.commitOf("outbox_router SET"), Duration.ofMinutes(10), 1);
        add(Arrivals.numbered(0, 100, 10));
        eventually(() -> frozen.fired() == 1);
        proxy.refuse();

        start(Subscription.handler("d", arrivals));

        awaitDrained("d");
        arrivals.assertCompleteAndOrdered(100, 10);
    }
}
