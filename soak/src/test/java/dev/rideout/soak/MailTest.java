package dev.rideout.soak;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class MailTest {
    private final Tally tally = new Tally();
    private final Mail mail = new Mail("lane", tally);

    @Test
    void repeatsAreAllowed() {
        mail.committed(9, 1, 100);
        arrive(1, 100);
        arrive(2, 101);
        arrive(1, 100);
        mail.committed(9, 2, 101);
        mail.checkComplete();

        assertThat(tally.violations()).isEmpty();
    }

    @Test
    void aMessageThatOneDestinationNeverGotIsLost() {
        mail.committed(9, 1, 100);
        mail.arrived(Mail.HANDLER, "9", Mail.payload(1, 100));
        mail.checkComplete();

        assertThat(tally.violations()).containsExactly(Violation.MESSAGE_LOST);
    }

    @Test
    void aMessageThatOvertakesAnotherIsOutOfOrder() {
        arrive(2, 101);

        assertThat(tally.violations()).containsExactly(Violation.MESSAGE_OUT_OF_ORDER);
    }

    @Test
    void aRolledBackMessageIsCaughtWhenAnotherTakesItsPosition() {
        arrive(1, 100);
        mail.committed(9, 1, 101);

        assertThat(tally.violations()).containsExactly(Violation.MESSAGE_FROM_ROLLBACK);
    }

    @Test
    void aRolledBackMessageIsCaughtWhenNoneFollows() {
        arrive(1, 100);
        mail.checkComplete();

        assertThat(tally.violations()).containsExactly(Violation.MESSAGE_FROM_ROLLBACK);
    }

    private void arrive(long position, long operation) {
        mail.arrived(Mail.HANDLER, "9", Mail.payload(position, operation));
        mail.arrived(Mail.KAFKA, "9", Mail.payload(position, operation));
    }
}
