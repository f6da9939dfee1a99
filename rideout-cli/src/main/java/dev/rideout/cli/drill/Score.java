package dev.rideout.cli.drill;

import java.util.ArrayList;
import java.util.List;

/** One contender's result under one fault. */
record Score(Tally.Answers answers, Audit audit, Disruption.Impact impact) {

    /** All that keeps this score from being clean, as in "doubled: 2". */
    List<String> flaws(int allowedErrors) {
        var flaws = new ArrayList<String>();
        for (Count count : Count.values()) {
            if (count != Count.OPERATIONS && count.in(this) > (count == Count.ERRORS ? allowedErrors : 0)) {
                flaws.add(count.title() + ": " + count.in(this));
            }
        }
        if (impact.downtime().filter(downtime -> downtime.resume().isEmpty()).isPresent()) {
            flaws.add("never resumed");
        }
        return flaws;
    }
}
