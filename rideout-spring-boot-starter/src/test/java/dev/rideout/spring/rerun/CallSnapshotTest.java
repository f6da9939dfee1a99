package dev.rideout.spring.rerun;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.StringReader;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.Date;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.data.annotation.Id;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.Sort;
import org.springframework.util.LinkedMultiValueMap;

/** Which changes to a call's arguments are undone, and which rule out another attempt. */
class CallSnapshotTest {
    private final DefaultListableBeanFactory factory = new DefaultListableBeanFactory();
    private final SingletonBeans beans = new SingletonBeans(factory);

    static class Node {
        @Id
        @Nullable
        Long key;

        @Nullable
        Node next;

        final Set<Node> members = new HashSet<>();
        final Map<String, Integer> counts = new HashMap<>();
        final List<String> fixed = Arrays.asList("a", "b");
        final List<String> tags = new ArrayList<>();
        final List<String> view = Collections.unmodifiableList(tags);
        transient Tally helper = new Tally();

        @Override
        public boolean equals(Object other) {
            return other instanceof Node node && Objects.equals(key, node.key);
        }

        @Override
        public int hashCode() {
            return Objects.hashCode(key);
        }
    }

    static class Tally {
        int count;
        long id;

        @Nullable
        Object held;
    }

    static class Guarded {
        final Node node = new Node();

        synchronized void assign() {
            node.key = 1L;
        }
    }

    record Wrapper(Object held) {}

    static class Batch extends ArrayList<Object> {}

    private CallSnapshot snapshot(Object... arguments) {
        return new CallSnapshot(arguments, beans, true);
    }

    private <T> @Nullable String after(T argument, Consumer<T> attempt) {
        CallSnapshot before = snapshot(new Object[] {argument});
        attempt.accept(argument);
        return before.restore();
    }

    @Test
    void aLibrarysCollectionBehindAViewIsReadByItsFields() {
        Node node = new Node();
        LinkedMultiValueMap<String, Node> backing = new LinkedMultiValueMap<>();
        backing.add("a", node);
        Object view = Collections.unmodifiableMap(backing);
        assertThat(after(view, it -> node.key = 1L)).isNull();
        assertThat(node.key).isNull();
        assertThat(after(view, it -> backing.add("b", node))).contains("has changed");
    }

    @Test
    void anEntityIsFoundWhereverItLies() {
        List<Function<Node, Object>> places = List.of(
                List::of,
                Optional::of,
                Wrapper::new,
                node -> Map.of("a", node),
                node -> Map.of(node, "a"),
                node -> Map.entry("a", node),
                node -> new Node[][] {{node}},
                node -> (Supplier<Node>) () -> node,
                node -> {
                    Batch batch = new Batch();
                    Tally dto = new Tally();
                    dto.held = node;
                    batch.add(dto);
                    return (Supplier<Batch>) () -> batch;
                });
        for (Function<Node, Object> place : places) {
            Node node = new Node();
            assertThat(after(place.apply(node), argument -> node.key = 7L)).isNull();
            assertThat(node.key).isNull();
        }
    }

    @Test
    void allThatAnEntityOwnsIsPutBackInPlaceEveryTime() {
        Node node = new Node();
        Node member = new Node();
        node.members.add(member);
        member.next = node;
        CallSnapshot before = snapshot(node);
        for (long attempt = 1; attempt <= 2; attempt++) {
            member.key = attempt;
            member.next = null;
            node.members.add(new Node());
            node.counts.merge("a", 1, Integer::sum);
            node.fixed.set(0, "z");
            node.tags.add("new");
            assertThat(before.restore()).isNull();
            assertThat(member.next).isSameAs(node);
            assertThat(node.members).singleElement().isSameAs(member);
            assertThat(node.members.contains(member)).as("found by its hash").isTrue();
            assertThat(node.counts).isEmpty();
            assertThat(node.fixed).containsExactly("a", "b");
            assertThat(node.view).isEmpty();
        }
    }

    @Test
    void aGeneratedIdIsTakenOutOfAPlainObject() {
        Tally row = new Tally();
        assertThat(after(row, it -> it.id = 5)).isNull();
        assertThat(row.id).isZero();
    }

    @Test
    @SuppressWarnings("JavaUtilDate")
    void anyOtherChangeRulesOutAnotherAttempt() {
        assertThat(after(new Tally(), it -> it.count++)).contains("Tally.count");
        assertThat(after(new Node(), it -> it.helper.count++)).contains("Tally.count");
        assertThat(after(new AtomicInteger(), AtomicInteger::incrementAndGet)).contains("AtomicInteger");
        assertThat(after(new int[1], it -> it[0]++)).contains("int[]");
        assertThat(after(new byte[9], it -> it[8]++)).contains("byte[]");
        assertThat(after(new Date(0), it -> it.setTime(1))).contains("Date");
        assertThat(after(new ArrayDeque<>(List.of(1)), ArrayDeque::poll)).contains("ArrayDeque");
        assertThat(after(new StringBuilder(), it -> it.append("secret")))
                .contains("StringBuilder")
                .doesNotContain("secret");
        assertThat(after(new CompletableFuture<Long>(), it -> it.complete(1L))).contains("CompletableFuture");
    }

    @Test
    void whatAnotherThreadMayHaveWrittenIsNeverUndone() {
        Node mine = new Node();
        Tally shared = new Tally();
        CallSnapshot before = snapshot(mine, shared);
        mine.key = 1L;
        CompletableFuture.runAsync(() -> shared.count++).join();
        assertThat(before.restore()).contains("Tally.count");
        assertThat(shared.count).isOne();
        assertThat(mine.key).as("all is put back, or nothing").isOne();

        List<Function<Node, Object>> sharing = List.of(
                AtomicReference::new,
                node -> new ConcurrentHashMap<>(Map.of("a", node)),
                node -> List.of(node, Collections.synchronizedList(List.of(node))));
        for (Function<Node, Object> place : sharing) {
            Node node = new Node();
            assertThat(after(place.apply(node), argument -> node.key = 1L)).contains("Node.key");
            assertThat(node.key).isOne();
        }
        assertThat(after(new Guarded(), Guarded::assign)).contains("Node.key");
    }

    @Test
    void aBeanAndACallbacksOwnStateAreLeftAlone() {
        Node bean = new Node();
        Tally behindProxy = new Tally();
        snapshot(bean);
        factory.registerSingleton("bean", bean);
        factory.registerSingleton("proxied", new ProxyFactory(behindProxy).getProxy());
        AtomicInteger calls = new AtomicInteger();
        Runnable callback = calls::incrementAndGet;
        CallSnapshot before = snapshot(bean, new Wrapper(behindProxy), callback);
        bean.key = 1L;
        behindProxy.count++;
        callback.run();
        assertThat(before.restore()).isNull();
        assertThat(List.of(bean.key.intValue(), behindProxy.count, calls.get())).containsOnly(1);
    }

    @Test
    void whatMayBeUsedUpRulesOutAnotherAttempt() {
        Iterator<Integer> iterator = List.of(1).iterator();
        Iterable<Integer> once = () -> iterator;
        for (Object source : List.of(iterator, Stream.of(1), new Wrapper(new StringReader("a")), new Wrapper(once))) {
            assertThat(snapshot(source).restore()).contains("used up");
            assertThat(snapshot(source).checkUnconsumed()).contains("used up");
        }
        ByteArrayInputStream bytes = new ByteArrayInputStream(new byte[1]);
        CallSnapshot before = snapshot(bytes);
        assertThat(before.checkUnconsumed()).isNull();
        assertThat(bytes.read()).isZero();
        assertThat(before.checkUnconsumed()).contains("ByteArrayInputStream");
        assertThat(after(ByteBuffer.allocate(1), ByteBuffer::get)).contains("ByteBuffer");
    }

    @Test
    void ordinaryArgumentsAllowAnotherAttempt() throws Exception {
        CallSnapshot before = snapshot(
                null,
                1L,
                BigDecimal.TEN,
                Instant.EPOCH,
                Locale.ROOT,
                String.class,
                Thread.State.NEW,
                Comparator.comparing(String::length),
                PageRequest.of(1, 10, Sort.by("name")),
                new CountDownLatch(1),
                new AtomicInteger(),
                new byte[2 * ObjectGraph.LIMIT],
                new char[] {'a'});
        assertThat(before.restore()).isNull();
        assertThat(snapshot(MessageDigest.getInstance("SHA-256")).restore()).contains("can't be read");
    }

    @Test
    void aListThatLoadsOnDemandIsNotRead() {
        AtomicInteger loads = new AtomicInteger();
        List<Node> lazy = new ArrayList<>() {
            @Override
            public int size() {
                return loads.incrementAndGet();
            }
        };
        assertThat(snapshot(lazy).restore()).contains("can't be read");
        assertThat(loads).hasValue(0);
    }

    @Test
    void aDeepGraphIsWalkedAndAHugeOneIsNot() {
        Node last = new Node();
        Object first = last;
        for (int i = 0; i < 50_000; i++) {
            first = new Wrapper(first);
        }
        assertThat(after(first, it -> last.key = 1L)).isNull();
        assertThat(last.key).isNull();
        assertThat(snapshot(Collections.nCopies(Integer.MAX_VALUE, "a")).restore())
                .contains("more than 1000000");
    }
}
