package dev.rideout.spi;

import dev.rideout.race.Model;
import org.jetbrains.lincheck.datastructures.Operation;

/** A free place that moves from the stripe where a search ends to the one where it began. */
public final class PlacesModel extends Model {
    private final Places places = new Places(0);
    private volatile boolean refused;

    public PlacesModel() {
        places.giveBack(7);
    }

    @Operation(nonParallelGroup = "seeker")
    public void seek() {
        if (places.take(0)) {
            places.giveBack(7);
        } else {
            refused = true;
        }
    }

    /** It starts and ends with one of the two places. */
    @Operation(nonParallelGroup = "mover")
    public void move() {
        places.giveBack(0);
        if (!places.take(7)) {
            refused = true;
        }
    }

    @Override
    protected void checkPromises() {
        require(!refused, "nobody is refused while a place is free");
        require(places.take(0) && !places.take(0), "there is one place in the end");
    }
}
