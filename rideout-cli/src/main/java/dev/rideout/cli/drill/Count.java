package dev.rideout.cli.drill;

import java.util.Locale;

/** The figures of a score that add up over faults. All but the first are 0 in a clean one. */
enum Count {
    OPERATIONS,
    ERRORS,
    LOST,
    DOUBLED,
    FAILED_BUT_APPLIED,
    WRONG_DATA,
    HUNG;

    int in(Score score) {
        return switch (this) {
            case OPERATIONS -> score.answers().started();
            case ERRORS -> score.answers().failed().cardinality();
            case LOST -> score.audit().lost();
            case DOUBLED -> score.audit().doubled();
            case FAILED_BUT_APPLIED -> score.audit().failedButApplied();
            case WRONG_DATA -> score.audit().wrongRows() + score.answers().wrongAnswers();
            case HUNG -> score.answers().unanswered();
        };
    }

    /** Its name in JSON. */
    String key() {
        return name().toLowerCase(Locale.ROOT);
    }

    String title() {
        return key().replace('_', ' ');
    }
}
