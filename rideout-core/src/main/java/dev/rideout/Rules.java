package dev.rideout;

import dev.rideout.spi.Causes;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The user's rules, in front of the built-in ones. A rule that throws has no opinion: its bug must not turn an applied
 * write into an error.
 */
final class Rules {
    /** A rule speaks only of the exceptions or results that it applies to, and answers null to pass. */
    record Rule(Predicate<@Nullable Object> applies, Function<@Nullable Object, @Nullable Failure> judge) {}

    private final String name;
    // Arrays, because looping over a list would allocate an iterator on the success path.
    private final Rule[] forExceptions;
    private final Rule[] forResults;
    private final Consumer<Object> discard;
    private final AtomicBoolean complained = new AtomicBoolean();

    Rules(String name, List<Rule> forExceptions, List<Rule> forResults, Consumer<Object> discard) {
        this.name = name;
        this.forExceptions = forExceptions.toArray(Rule[]::new);
        this.forResults = forResults.toArray(Rule[]::new);
        this.discard = discard;
    }

    Verdict judge(Throwable failure) {
        if (failure instanceof Error) {
            return Verdict.ABANDONED;
        }
        List<Throwable> chain = Causes.chain(failure);
        Verdict builtIn = Verdict.of(chain);
        if (builtIn.trait() == Verdict.Trait.UNKNOWN_OUTCOME || builtIn.trait() == Verdict.Trait.ABANDONED) {
            return builtIn;
        }
        for (Throwable cause : chain) {
            Failure ruled = firstOpinion(forExceptions, cause);
            if (ruled != null) {
                return new Verdict(ruled, builtIn.trait());
            }
        }
        return builtIn;
    }

    /** Null if the result goes to the caller as it is. */
    @Nullable
    Verdict judgeResult(@Nullable Object result) {
        Failure ruled = firstOpinion(forResults, result);
        return ruled == null || ruled.kind() == Failure.Kind.PERMANENT ? null : new Verdict(ruled, Verdict.Trait.NONE);
    }

    /** Hands over a result that no caller will see. */
    void discard(@Nullable Object result) {
        try {
            if (result != null) {
                discard.accept(result);
            }
        } catch (RuntimeException e) {
            complain(e);
        }
    }

    private @Nullable Failure firstOpinion(Rule[] rules, @Nullable Object outcome) {
        for (Rule rule : rules) {
            try {
                Failure failure = rule.applies().test(outcome) ? rule.judge().apply(outcome) : null;
                if (failure != null) {
                    return failure;
                }
            } catch (RuntimeException e) {
                complain(e);
            }
        }
        return null;
    }

    private void complain(RuntimeException e) {
        if (complained.compareAndSet(false, true)) {
            LoggerFactory.getLogger("dev.rideout")
                    .error(
                            "{}: a rule or onDiscard threw {} and was skipped. This is logged once.",
                            name,
                            Causes.describe(e));
        }
    }
}
