package dev.rideout.spring.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.Address;
import dev.rideout.outbox.Delivery;
import dev.rideout.outbox.Handler;
import dev.rideout.spring.JobHandler;
import dev.rideout.spring.KafkaHandler;
import dev.rideout.spring.OutboxHandler;
import dev.rideout.spring.RabbitMqHandler;
import dev.rideout.spring.setup.BadSettingException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import java.util.function.Consumer;
import kotlin.coroutines.Continuation;
import org.junit.jupiter.api.Test;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.samples.rideout.Reminders;
import org.springframework.scheduling.annotation.Async;

/** What the properties and annotations lead to, with no database and no broker. */
class StartUpTest {
    private static final String HANDLER = "@JobHandler on " + StartUpTest.class.getName();

    private final ApplicationContextRunner runner =
            new ApplicationContextRunner().withConfiguration(AutoConfigurations.of(MessagingAutoConfiguration.class));

    @org.junit.jupiter.api.AutoClose
    private final ServerSocket silent = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());

    StartUpTest() throws IOException {}

    static class Returns {
        @JobHandler("a")
        CompletableFuture<String> run() {
            return new CompletableFuture<>();
        }
    }

    static class TwoPayloads {
        @JobHandler("a")
        void run(String first, String second) {}
    }

    static class Static {
        @JobHandler("a")
        static void run() {}
    }

    static class Asynchronous {
        @Async
        @JobHandler("a")
        void run() {}
    }

    static class Private {
        @OutboxHandler(name = "a")
        @SuppressWarnings("UnusedMethod")
        private void run() {}
    }

    static class Suspending {
        @KafkaHandler(topics = "a", group = "a")
        Object run(String text, Continuation<Void> rest) {
            return text;
        }
    }

    static class Streaming {
        @RabbitMqHandler(queue = "a")
        void run(Flow.Publisher<String> texts) {}
    }

    static class Hidden implements Consumer<String> {
        @JobHandler("a")
        public final void hidden() {}

        @Override
        public void accept(String text) {}
    }

    static class Overwriting implements Consumer<byte[]> {
        final List<String> seen = new ArrayList<>();

        @Override
        @JobHandler("a")
        public void accept(byte[] payload) {
            seen.add(new String(payload, StandardCharsets.UTF_8));
            Arrays.fill(payload, (byte) 0);
        }
    }

    static class Twice {
        @JobHandler("a")
        void run() {}

        @JobHandler("a")
        void runToo() {}
    }

    static class Scheduled {
        @JobHandler(value = "a", cron = "${cron}", zone = "${zone:UTC}")
        void run() {}
    }

    static class ScheduledWithPayload {
        @JobHandler(value = "a", cron = "@daily")
        void run(List<String> names) {}
    }

    static class Good {
        @JobHandler("a")
        void run(List<String> names) {}
    }

    static class Consuming {
        @KafkaHandler(topics = "orders", group = "silent")
        void ship(String text) {}

        @RabbitMqHandler(queue = "orders")
        void bill(String text) {}
    }

    private static void assertRefused(ApplicationContextRunner runner, String... words) {
        runner.run(context -> {
            assertThat(context).hasFailed();
            assertThat(NestedExceptionUtils.getMostSpecificCause(Objects.requireNonNull(context.getStartupFailure())))
                    .isInstanceOfAny(BadSettingException.class, BadHandlerException.class)
                    .hasMessageContainingAll(words)
                    .hasMessageNotContaining("hunter2");
        });
    }

    @Test
    void aMethodThatCannotBeAHandlerIsNamed() {
        assertRefused(runner.withBean(Returns.class), HANDLER + "$Returns.run", "returns void");
        assertRefused(runner.withBean(TwoPayloads.class), HANDLER, "at most one payload");
        assertRefused(runner.withBean(Static.class), HANDLER, "static");
        assertRefused(runner.withBean(Asynchronous.class), HANDLER, "@Async");
        assertRefused(runner.withBean(Twice.class), "Twice.run", "Twice.runToo");
        assertRefused(runner.withBean(Private.class), "@OutboxHandler", "Private.run", "private", "Make it public");
        assertRefused(runner.withBean(Suspending.class), "@KafkaHandler", "Suspending.run", "suspend", "ordinary");
        assertRefused(runner.withBean(Streaming.class), "@RabbitMqHandler", "Streaming.run", "Take the payload");
        assertRefused(proxied(new Hidden(), true), "Hidden.hidden", "Remove final");
        assertRefused(proxied(new Hidden(), false), "Hidden.hidden", "interfaces", "Declare it in one");
    }

    @Test
    void aScheduleThatCannotWorkIsNamed() {
        ApplicationContextRunner scheduled = runner.withBean(Scheduled.class);
        assertRefused(scheduled.withPropertyValues("cron=nightly"), "Scheduled.run", "is no schedule");
        assertRefused(scheduled.withPropertyValues("cron=@daily", "zone=Mars"), "Scheduled.run", "is no time zone");
        assertRefused(runner.withBean(ScheduledWithPayload.class), HANDLER, "has no payload");
    }

    /** As Spring's own proxies are made: around a bean whose definition remembers its class. */
    private ApplicationContextRunner proxied(Object target, boolean byClass) {
        ProxyFactory factory = new ProxyFactory(target);
        factory.setProxyTargetClass(byClass);
        return runner.withBean("handler", Object.class, factory::getProxy, definition -> {
            definition.setAttribute(AutoProxyUtils.ORIGINAL_TARGET_CLASS_ATTRIBUTE, target.getClass());
        });
    }

    @Test
    void anAttemptThatOverwritesItsPayloadDoesNotSpoilTheNext() {
        Overwriting target = new Overwriting();
        byte[] payload = "text".getBytes(StandardCharsets.UTF_8);
        Delivery delivery = new Delivery("1", "a", null, null, Map.of(), payload, Instant.EPOCH, 1);
        proxied(target, false).withPropertyValues("rideout.relay.enabled=false").run(context -> {
            Handler handler = context.getBean(Handlers.class).jobs().get(0).method();
            handler.handle(delivery);
            handler.handle(delivery.again());
        });
        assertThat(target.seen).containsExactly("text", "text");
    }

    @Test
    void aHandlerInThePackageOfSpringsSamplesIsFound() {
        runner.withBean(Reminders.class)
                .withPropertyValues("rideout.relay.enabled=false")
                .run(context -> assertThat(context.getBean(Handlers.class).jobs())
                        .extracting(job -> job.found().name())
                        .containsExactly("remind"));
    }

    @Test
    void whatIsMissingIsNamed() {
        assertRefused(runner.withBean(Good.class), "rideout.outbox.data-source", "has none");
        assertRefused(
                runner.withBean(Good.class).withClassLoader(new FilteredClassLoader("tools.jackson", "com.fasterxml")),
                HANDLER,
                "needs Jackson");
        assertRefused(
                consuming().withClassLoader(new FilteredClassLoader("org.apache.kafka")),
                "add org.apache.kafka:kafka-clients");
    }

    @Test
    void aBadSettingIsNamed() {
        String mail = "rideout.relay.destinations.mail.";
        assertRefused(runner.withPropertyValues("rideout.outbox.shema=x"), "Did you mean rideout.outbox.schema?");
        assertRefused(runner.withPropertyValues("rideout.relay.source=log"), "rideout.relay.source", "poll or cdc");
        assertRefused(runner.withPropertyValues("rideout.relay.lease=soon"), "rideout.relay.lease");
        assertRefused(runner.withPropertyValues(mail + "topics=a"), mail + "kind");
        assertRefused(runner.withPropertyValues(mail + "kind=http", mail + "exchange=a"), mail + "exchange");
        assertRefused(
                runner.withPropertyValues("rideout.jobs.a.policy.max-attempt=2"),
                "rideout.jobs.a.policy.max-attempts?");
        assertRefused(runner.withPropertyValues("rideout.consumers.a.orderd=false"), "rideout.consumers.a.ordered?");
    }

    @Test
    void brokersThatDoNotAnswerDoNotStopStartUp() {
        consuming().run(context -> {
            assertThat(context.getBean(Consumers.class).isRunning()).isTrue();
            assertThat(threads()).contains("rideout-silent-poll");
            silent.close();
        });
        Apps.await(() -> !threads().contains("rideout-silent-poll"));
    }

    private ApplicationContextRunner consuming() {
        String address = "127.0.0.1:" + silent.getLocalPort();
        return runner.withUserConfiguration(Consuming.class)
                .withPropertyValues(
                        "spring.kafka.bootstrap-servers=" + address, "spring.rabbitmq.addresses=" + address);
    }

    private static List<String> threads() {
        return Thread.getAllStackTraces().keySet().stream().map(Thread::getName).toList();
    }

    @Test
    void jackson2ServesWhereItIsTheApplicationsMapper() {
        record Placed(long orderId) {}
        runner.withBean(
                        com.fasterxml.jackson.databind.ObjectMapper.class,
                        () -> new com.fasterxml.jackson.databind.ObjectMapper()
                                .setPropertyNamingStrategy(
                                        com.fasterxml.jackson.databind.PropertyNamingStrategies.KEBAB_CASE))
                .run(context -> assertThat(context.getBean(Payloads.class).write(new Placed(1)))
                        .asString()
                        .isEqualTo("{\"order-id\":1}"));
    }

    @Test
    void kafkasPropertiesPassExceptThoseThatWouldBreakAGuarantee() {
        runner.withPropertyValues(
                        "spring.kafka.bootstrap-servers[0]=a:1",
                        "spring.kafka.bootstrap-servers[1]=b:2",
                        "spring.kafka.client-id=shop",
                        "spring.kafka.ssl.trust-store-location=file:/etc/trust.p12",
                        "spring.kafka.ssl.trustStorePassword=secret",
                        "spring.kafka.properties[tenant.id]=7",
                        "spring.kafka.properties.acks=1",
                        "spring.kafka.properties.max.poll.records=5",
                        "spring.kafka.producer.batch-size=2KB",
                        "spring.kafka.producer.value-serializer=x.Json",
                        "spring.kafka.producer.transaction-id-prefix=tx",
                        "spring.kafka.consumer.security.protocol=SSL",
                        "spring.kafka.consumer.fetch-max-wait=2s",
                        "spring.kafka.consumer.group-id=other",
                        "spring.kafka.consumer.isolation-level=read_uncommitted",
                        "spring.kafka.consumer.properties.enable.auto.commit=true")
                .run(context -> {
                    Map<String, Object> common = Map.of(
                            "bootstrap.servers", "a:1,b:2",
                            "client.id", "shop-x",
                            "ssl.truststore.location", "/etc/trust.p12",
                            "ssl.truststore.password", "secret",
                            "plugin.tenant.id", "7");
                    KafkaSettings settings = new KafkaSettings(context);
                    assertThat(settings.forProducer("x", Map.of("linger.ms", "1")))
                            .containsAllEntriesOf(common)
                            .containsAllEntriesOf(Map.of("batch.size", 2048L, "linger.ms", "1"))
                            .hasSize(7);
                    assertThat(settings.forConsumer("x", Map.of()))
                            .containsAllEntriesOf(common)
                            .containsAllEntriesOf(Map.of(
                                    "security.protocol", "SSL", "fetch.max.wait.ms", 2000L, "max.poll.records", "5"))
                            .hasSize(8);
                });
    }

    @Test
    void rabbitMqsPropertiesPass() {
        runner.withPropertyValues(
                        "spring.rabbitmq.host=broker",
                        "spring.rabbitmq.username=app",
                        "spring.rabbitmq.password=p@/ss",
                        "spring.rabbitmq.virtual-host=shop",
                        "spring.rabbitmq.requested-heartbeat=7",
                        "spring.rabbitmq.ssl.enabled=true")
                .run(context -> assertThat(new RabbitMqSettings(context).factory())
                        .extracting("host", "port", "username", "password", "virtualHost", "requestedHeartbeat", "SSL")
                        .containsExactly("broker", 5671, "app", "p@/ss", "shop", 7, true));
        runner.withPropertyValues("spring.rabbitmq.addresses=amqp://app:p%40ss@one:1/shop,two")
                .run(context -> assertThat(
                                new RabbitMqSettings(context).factory().clone())
                        .extracting("password", "virtualHost", "nodes")
                        .containsExactly("p@ss", "shop", List.of(new Address("one", 1), new Address("two", 5672))));
    }

    @Test
    void securityThatCannotBeHonouredIsRefused() {
        ApplicationContextRunner consuming = consuming();
        assertRefused(
                consuming.withPropertyValues("spring.kafka.security.protocl=SSL"), "spring.kafka.security.protocol?");
        assertRefused(consuming.withPropertyValues("spring.kafka.ssl.bundle=none"), "spring.kafka.ssl.bundle");
        assertRefused(
                consuming.withPropertyValues("spring.rabbitmq.addresses=amqp://a:hunter2@b c"),
                "spring.rabbitmq.addresses");
        assertRefused(
                consuming.withPropertyValues(
                        "spring.rabbitmq.ssl.enabled=true", "spring.rabbitmq.ssl.verify-hostname=false"),
                "spring.rabbitmq.ssl.verify-hostname");
    }
}
