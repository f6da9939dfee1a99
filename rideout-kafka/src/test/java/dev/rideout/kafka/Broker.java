package dev.rideout.kafka;

import static dev.rideout.kafka.DestinationFixture.await;

import dev.rideout.testkit.KafkaServer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.errors.InvalidReplicationFactorException;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * The one broker of this JVM, which ends with it. It wants a SASL login, and creates topics on demand for {@code admin}
 * alone. {@code app} may write to the topics that {@link #newTopic} names, and {@code guest} may only see them.
 */
final class Broker {
    static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final String MODULE = "org.apache.kafka.common.security.plain.PlainLoginModule required ";
    private static final String PREFIX = "app-";

    static final KafkaServer SERVER = KafkaServer.launch(Map.of(
            "listener.security.protocol.map", "CLIENT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
            "sasl.enabled.mechanisms", "PLAIN",
            "sasl.mechanism.inter.broker.protocol", "PLAIN",
            "listener.name.client.plain.sasl.jaas.config",
                    MODULE + "username=admin password=admin-secret user_admin=admin-secret user_app=app-secret"
                            + " user_guest=guest-secret;",
            "authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "group.min.session.timeout.ms", "1000",
            "super.users", "User:admin;User:ANONYMOUS"));

    static {
        allow("app", AclOperation.WRITE, PREFIX);
        allow("guest", AclOperation.DESCRIBE, PREFIX);
    }

    private Broker() {}

    static String login(String user, String password) {
        return MODULE + "username=\"" + user + "\" password=\"" + password + "\";";
    }

    static Map<String, Object> settings(String user) {
        return new HashMap<>(Map.of(
                "bootstrap.servers",
                SERVER.bootstrapServers(),
                "security.protocol",
                "SASL_PLAINTEXT",
                "sasl.mechanism",
                "PLAIN",
                "sasl.jaas.config",
                login(user, user + "-secret")));
    }

    static void allow(String user, AclOperation operation, String topicPrefix) {
        allow(user, operation, ResourceType.TOPIC, topicPrefix);
    }

    static void allow(String user, AclOperation operation, ResourceType type, String prefix) {
        var binding = new AclBinding(
                new ResourcePattern(type, prefix, PatternType.PREFIXED),
                new AccessControlEntry("User:" + user, "*", operation, AclPermissionType.ALLOW));
        try (Admin admin = Admin.create(settings("admin"))) {
            admin.createAcls(List.of(binding))
                    .all()
                    .toCompletionStage()
                    .toCompletableFuture()
                    .join();
            await().until(() ->
                    !admin.describeAcls(binding.toFilter()).values().get().isEmpty());
        }
    }

    /** The name of a topic that doesn't exist yet. */
    static String newTopic() {
        return PREFIX + UUID.randomUUID();
    }

    static String create(String topic, int partitions, Map<String, String> settings) throws Exception {
        try (Admin admin = Admin.create(settings("admin"))) {
            // A broker that was frozen is fenced until its next heartbeat, and has no place for a replica till then.
            var topics = List.of(new NewTopic(topic, partitions, (short) 1).configs(settings));
            await().ignoreExceptionsMatching(e -> e.getCause() instanceof InvalidReplicationFactorException)
                    .untilAsserted(() -> admin.createTopics(topics).all().get());
            await().until(() -> admin.listTopics().names().get().contains(topic));
        }
        return topic;
    }

    static void delete(String topic) throws Exception {
        try (Admin admin = Admin.create(settings("admin"))) {
            admin.deleteTopics(List.of(topic)).all().get();
            await().until(() -> !admin.listTopics().names().get().contains(topic));
        }
    }

    /** All that the topic holds, each partition in its order. */
    static List<ConsumerRecord<byte[], byte[]>> read(String topic) {
        Map<String, Object> settings = settings("admin");
        settings.putAll(Map.of("allow.auto.create.topics", false, "fetch.max.wait.ms", 5, "retry.backoff.ms", 10));
        try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            List<TopicPartition> partitions = consumer.partitionsFor(topic).stream()
                    .map(partition -> new TopicPartition(topic, partition.partition()))
                    .toList();
            consumer.assign(partitions);
            if (!partitions.isEmpty()) {
                consumer.seekToBeginning(partitions);
            }
            Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
            List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
            while (partitions.stream().anyMatch(partition -> consumer.position(partition) < ends.get(partition))) {
                consumer.poll(Duration.ofMillis(20)).forEach(records::add);
            }
            return records;
        }
    }
}
