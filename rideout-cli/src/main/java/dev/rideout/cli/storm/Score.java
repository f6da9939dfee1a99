package dev.rideout.cli.storm;

import java.util.List;
import java.util.OptionalInt;

/**
 * How one contender did.
 *
 * @param offered the calls offered in each second
 * @param good how many of those succeeded in time
 * @param received the requests that reached the server in each second
 * @param sent all that reached it, also after the last call was offered
 */
record Score(List<Integer> offered, List<Integer> good, List<Integer> received, int sent, int crashes) {
    /** A recovery counts only if the run went on long enough to see it hold. */
    private static final int SECONDS_TO_HOLD = 5;

    int totalOffered() {
        return offered.stream().mapToInt(n -> n).sum();
    }

    int totalGood() {
        return good.stream().mapToInt(n -> n).sum();
    }

    double amplification() {
        return (double) sent / Math.max(1, totalOffered());
    }

    double goodput() {
        return (double) totalGood() / Math.max(1, totalOffered());
    }

    double goodputIn(int second) {
        return offered.get(second) == 0 ? 1 : (double) good.get(second) / offered.get(second);
    }

    /** The seconds from the given one until goodput is 95% in every second that is left. */
    OptionalInt secondsTo95(int from) {
        int steady = offered.size();
        while (steady > from && goodputIn(steady - 1) >= 0.95) {
            steady--;
        }
        return offered.size() - steady < SECONDS_TO_HOLD ? OptionalInt.empty() : OptionalInt.of(steady - from);
    }
}
