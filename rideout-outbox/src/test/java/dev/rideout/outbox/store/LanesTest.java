package dev.rideout.outbox.store;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class LanesTest {
    @Property(tries = 200, seed = "5")
    void relaysThatComeAndGoNeverShareALaneAndEndUpCoveringAll(@ForAll long seed) {
        Random random = new Random(seed);
        List<Lanes> relays = new ArrayList<>(List.of(new Lanes(0, 0)));
        for (int step = 0; step < 400; step++) {
            boolean calm = step >= 200;
            if (!calm && random.nextInt(8) == 0) {
                relays.add(new Lanes(0, 0));
            } else if (!calm && random.nextInt(12) == 0 && relays.size() > 1) {
                relays.remove(random.nextInt(relays.size()));
            }
            int turn = calm ? step % relays.size() : random.nextInt(relays.size());
            Lanes own = relays.remove(turn);
            int others = relays.stream().mapToInt(Lanes::claimed).reduce(0, (a, b) -> a | b);
            int busy = calm ? 0 : random.nextInt() & own.claimed();
            Lanes next = Lanes.share(own.active() | busy, others, relays.size() + 1);
            assertThat(next.claimed() & others).isZero();
            assertThat(next.claimed() & busy).isEqualTo(busy);
            relays.add(turn, next);
        }

        assertThat(relays.stream().mapToInt(Lanes::active).sum()).isEqualTo(Lanes.ALL);
        assertThat(relays).allMatch(lanes -> Integer.bitCount(lanes.active()) <= Lanes.COUNT / relays.size() + 1);
    }
}
