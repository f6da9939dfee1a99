package dev.rideout.outbox.store;

/**
 * A relay's share of a destination. Keys hash to lanes, and a set of lanes is a mask of bits.
 *
 * @param claimed what no other relay may take
 * @param active what it may send on. The rest of its claim is being handed over
 */
public record Lanes(int claimed, int active) {
    public static final int COUNT = 16;
    public static final int ALL = (1 << COUNT) - 1;

    /**
     * Moves towards an even share.
     *
     * @param inUse the lanes of its claim on which a message is, or may yet go, in flight
     * @param others the lanes that other relays claim
     * @param relays how many there are, this one included
     */
    public static Lanes share(int inUse, int others, int relays) {
        int share = (COUNT + relays - 1) / relays;
        int kept = lowest(inUse, share);
        int active = kept | lowest(ALL & ~others & ~kept, share - Integer.bitCount(kept));
        return new Lanes(inUse | active, active);
    }

    private static int lowest(int lanes, int count) {
        int chosen = 0;
        for (int i = 0; i < count; i++) {
            chosen |= Integer.lowestOneBit(lanes & ~chosen);
        }
        return chosen;
    }
}
