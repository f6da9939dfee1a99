package dev.rideout.benchmarks;

/** Something that takes messages from a scene's outbox to Kafka. */
interface Contender {
    String name();

    /** Starts delivering all that it hasn't delivered before in this scene. Closing the result stops it. */
    AutoCloseable start(Stage.Scene scene, Acks acks) throws Exception;

    /** Makes sure that it will get all that is added from now on, and leaves it stopped. */
    default void subscribe(Stage.Scene scene) throws Exception {
        start(scene, new Acks(0)).close();
    }

    /** Times the delivery of a backlog, in a scene of its own. */
    default Round drain(Stage stage, int messages, int keys) throws Exception {
        try (Stage.Scene scene = stage.scene()) {
            subscribe(scene);
            scene.load(scene.name(), messages, keys);
            Acks acks = new Acks(messages);
            return acks.time(() -> start(scene, acks));
        }
    }
}
