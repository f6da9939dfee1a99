package dev.rideout.compatibility;

import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs a subclass's tests on each engine, each on a stage of its own. */
@ParameterizedClass
@EnumSource(Engine.class)
abstract class OnEveryEngine {
    @Parameter
    Engine engine;

    Stage stage;

    @BeforeEach
    final void openStage() {
        stage = new Stage(engine);
    }

    @AfterEach
    final void closeStage() {
        stage.close();
    }
}
