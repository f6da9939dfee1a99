package dev.rideout.spring.setup;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.spring.CallsDependency;
import dev.rideout.spring.RetryTransaction;
import dev.rideout.spring.jdbc.RideoutJdbcAutoConfiguration;
import dev.rideout.spring.remote.DependenciesAutoConfiguration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.Stream;
import kotlin.coroutines.Continuation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.aop.AopAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.annotation.Scope;
import org.springframework.context.annotation.ScopedProxyMode;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.Ordered;
import org.springframework.scheduling.annotation.Async;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;

/** Which uses of the two annotations that need a proxy stop start-up, and which don't. */
class AnnotationCheckTest {
    private static final String RETRY = "@RetryTransaction";
    private static final String CALLS = "@CallsDependency";

    private final ApplicationContextRunner runner = new ApplicationContextRunner()
            .withUserConfiguration(Transactions.class)
            .withConfiguration(AutoConfigurations.of(
                    AopAutoConfiguration.class,
                    RideoutJdbcAutoConfiguration.class,
                    DependenciesAutoConfiguration.class))
            .withPropertyValues("rideout.dependencies.mail=");
    private final ApplicationContextRunner byInterface =
            runner.withPropertyValues("spring.aop.proxy-target-class=false");

    @EnableTransactionManagement
    static class Transactions {}

    @Transactional
    static class Private {
        @RetryTransaction
        @SuppressWarnings("UnusedMethod")
        private void run() {}
    }

    static class InheritsPrivate extends Private {}

    @Transactional
    static class Static {
        @RetryTransaction
        public static void run() {}
    }

    @Transactional
    @RetryTransaction
    static class FinalMethod {
        public final void run() {}
    }

    @Transactional
    static final class FinalClass implements Runnable {
        @Override
        @RetryTransaction
        public void run() {}
    }

    @Transactional
    static class Suspending {
        @RetryTransaction
        public Object run(Continuation<String> rest) {
            return "";
        }
    }

    @Transactional
    static class Reactive {
        @RetryTransaction
        public Flow.Publisher<String> run() {
            return subscriber -> {};
        }
    }

    @Transactional
    static class Later {
        @RetryTransaction
        public CompletableFuture<String> run() {
            return CompletableFuture.supplyAsync(() -> "");
        }
    }

    static class NoTransaction {
        @RetryTransaction
        public void run() {}
    }

    static class Joining {
        @RetryTransaction
        @Transactional(propagation = Propagation.MANDATORY)
        public void run() {}
    }

    static class PrivateCall {
        @CallsDependency("mail")
        @SuppressWarnings("UnusedMethod")
        private void run() {}
    }

    static class StaticCall {
        @CallsDependency("mail")
        public static void run() {}
    }

    static class FinalCall {
        @CallsDependency("mail")
        public final void run() {}
    }

    static final class FinalCaller implements Runnable {
        @Override
        @CallsDependency("mail")
        public void run() {}
    }

    @CallsDependency("mail")
    static class SuspendingCall {
        public Object run(Continuation<String> rest) {
            return "";
        }
    }

    static class ReactiveCall {
        @CallsDependency("mail")
        public Flow.Publisher<String> run() {
            return subscriber -> {};
        }
    }

    static class FutureCall {
        @CallsDependency("mail")
        public Future<String> run() {
            return new CompletableFuture<>();
        }
    }

    static Stream<Arguments> unserved() {
        return Stream.of(
                Arguments.of(Private.class, RETRY, "private method. Make it public"),
                Arguments.of(Static.class, RETRY, "static method. Make it an instance method"),
                Arguments.of(FinalMethod.class, RETRY, "final method. Remove final"),
                Arguments.of(FinalClass.class, RETRY, "final class FinalClass. Make it an ordinary class"),
                Arguments.of(Suspending.class, RETRY, "suspend function"),
                Arguments.of(Reactive.class, RETRY, "Return the result itself."),
                Arguments.of(Later.class, RETRY, "Return the result itself, or add @Async"),
                Arguments.of(NoTransaction.class, RETRY, "Add @Transactional"),
                Arguments.of(Joining.class, RETRY, "Add @Transactional"),
                Arguments.of(PrivateCall.class, CALLS, "private method"),
                Arguments.of(StaticCall.class, CALLS, "static method"),
                Arguments.of(FinalCall.class, CALLS, "final method"),
                Arguments.of(FinalCaller.class, CALLS, "final class"),
                Arguments.of(SuspendingCall.class, CALLS, "suspend function"),
                Arguments.of(ReactiveCall.class, CALLS, "Return a CompletionStage"),
                Arguments.of(FutureCall.class, CALLS, "Return a CompletionStage"));
    }

    private static void assertRefused(ApplicationContextRunner runner, String... words) {
        runner.run(context -> {
            assertThat(context).hasFailed();
            assertThat(NestedExceptionUtils.getMostSpecificCause(Objects.requireNonNull(context.getStartupFailure())))
                    .isInstanceOfAny(BadAnnotationException.class, BadSettingException.class)
                    .hasMessageContainingAll(words);
        });
    }

    private static ApplicationContextRunner withLazy(ApplicationContextRunner runner, Class<?> type) {
        return runner.withInitializer(context -> ((GenericApplicationContext) context)
                .registerBean("lazy", type, definition -> definition.setLazyInit(true)));
    }

    @ParameterizedTest
    @MethodSource("unserved")
    void theMethodTheCauseAndTheFixAreNamedEvenForALazyBean(Class<?> type, String annotation, String words) {
        assertRefused(runner.withBean(type), annotation, type.getSimpleName() + ".run", words);
        assertRefused(withLazy(runner, type), annotation, type.getSimpleName() + ".run", words);
    }

    @Test
    void anInheritedMethodIsChecked() {
        assertRefused(runner.withBean(InheritsPrivate.class), "Private.run", "private method");
    }

    static class Misspelt {
        @CallsDependency("male")
        public void run() {}
    }

    @Test
    void aLazyBeansDependencyMustBeConfigured() {
        assertRefused(withLazy(runner, Misspelt.class), "Misspelt.run", "did you mean mail?");
    }

    @Transactional
    static class Undeclared implements Runnable {
        @Override
        public void run() {}

        @RetryTransaction
        public void other() {}
    }

    static class UndeclaredCall implements Runnable {
        @Override
        @Transactional
        public void run() {}

        @CallsDependency("mail")
        public void other() {}
    }

    @Test
    void aMethodThatAnInterfaceProxyLacksIsRefused() {
        assertRefused(byInterface.withBean(Undeclared.class), RETRY, "Undeclared.other", "Declare it in one");
        assertRefused(byInterface.withBean(UndeclaredCall.class), CALLS, "UndeclaredCall.other", "Declare it in one");
        assertRefused(byInterface.withBean(FinalCaller.class), CALLS, "FinalCaller.run", "final class");
    }

    record EarlyProcessor(Undeclared needed) implements BeanPostProcessor, Ordered {
        @Override
        public int getOrder() {
            return 0;
        }
    }

    @Test
    void aBeanThatIsMadeTooEarlyForAProxyIsRefused() {
        assertRefused(
                runner.withBean(Undeclared.class).withBean(EarlyProcessor.class), "Undeclared.other", "made no proxy");
    }

    @RetryTransaction
    static class Mixed {
        @Transactional
        public void covered() {}

        public final void notTransactional() {}

        public Flow.Publisher<String> events() {
            return subscriber -> {};
        }

        @Async
        @Transactional
        public CompletableFuture<String> onAnotherThread() {
            return CompletableFuture.completedFuture("");
        }

        @CallsDependency("mail")
        void packagePrivate() {}

        @CallsDependency("mail")
        protected CompletableFuture<String> stage() {
            return new CompletableFuture<>();
        }
    }

    static class Base {
        public final void configure() {}
    }

    @RetryTransaction
    @Transactional
    static class Derived extends Base {
        public void run() {}

        @Override
        public final String toString() {
            return "derived";
        }
    }

    @Scope(value = "prototype", proxyMode = ScopedProxyMode.TARGET_CLASS)
    static class Scoped extends Mixed {}

    @ParameterizedTest
    @ValueSource(classes = {Mixed.class, Derived.class, Scoped.class, Undeclared.class, UndeclaredCall.class})
    void whatAProxyCanServeStarts(Class<?> type) {
        runner.withUserConfiguration(type)
                .run(context ->
                        assertThat(AopUtils.isCglibProxy(context.getBean(type))).isTrue());
    }

    static final class Generic implements Consumer<String> {
        @Override
        @RetryTransaction
        @CallsDependency("mail")
        @Transactional
        public void accept(String text) {}
    }

    @RetryTransaction
    @Transactional
    static class WithSetter implements Runnable {
        @Override
        public final void run() {}

        public final void setName(String name) {}
    }

    @ParameterizedTest
    @ValueSource(classes = {FinalClass.class, Generic.class, WithSetter.class})
    void anInterfaceProxyServesWhatIsFinal(Class<?> type) {
        byInterface
                .withBean("bean", type)
                .run(context -> assertThat(AopUtils.isJdkDynamicProxy(context.getBean("bean")))
                        .isTrue());
    }

    @Test
    void nothingIsCheckedWhenRideoutIsOff() {
        runner.withPropertyValues("rideout.enabled=false")
                .withBean(NoTransaction.class)
                .withBean(PrivateCall.class)
                .run(context -> assertThat(context).hasNotFailed());
    }
}
