package dev.rideout.kafka;

import java.time.Duration;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a partition's owner tells the next, as the metadata of a committed offset.
 *
 * @param process the process that wrote it
 * @param beat goes up while the state is {@link State#LEAVING}, to show that the writer lives
 * @param crashes how often in a row a process has ended at about this offset without giving the partition up
 * @param failing a record that has used attempts and waits in its place
 * @param alone the record that runs in {@link Isolation}, and so is to blame if the process ends now
 */
record Checkpoint(
        State state,
        String process,
        long beat,
        int crashes,
        @Nullable Attempts failing,
        @Nullable Attempts alone) {
    static final Checkpoint NONE = new Checkpoint(State.CLOSED, "-", 0, 0, null, null);

    private static final String ATTEMPTS = "(-|\\d{1,18}/\\d{1,9}/\\d{1,18})";
    private static final Pattern TEXT = Pattern.compile("rideout=1 state=(OPEN|LEAVING|CLOSED) process=(\\S+)"
            + " beat=(\\d{1,18}) crashes=(\\d{1,9}) failing=" + ATTEMPTS + " alone=" + ATTEMPTS);

    enum State {
        /** Handlers may be running. */
        OPEN,
        /** The partition has been given up, but a handler is still running. */
        LEAVING,
        CLOSED
    }

    /** What the record at an offset has used. */
    record Attempts(long offset, int count, Duration lastWait) {
        private static @Nullable Attempts parse(String text) {
            String[] parts = text.split("/", -1);
            return parts.length == 1
                    ? null
                    : new Attempts(
                            Long.parseLong(parts[0]),
                            Integer.parseInt(parts[1]),
                            Duration.ofMillis(Long.parseLong(parts[2])));
        }

        @Override
        public String toString() {
            return offset + "/" + count + "/" + lastWait.toMillis();
        }
    }

    /** Any other program's metadata says nothing, and neither does a later format's. */
    static Checkpoint parse(String metadata) {
        Matcher parts = TEXT.matcher(metadata);
        return parts.matches()
                ? new Checkpoint(
                        State.valueOf(parts.group(1)),
                        parts.group(2),
                        Long.parseLong(parts.group(3)),
                        Integer.parseInt(parts.group(4)),
                        Attempts.parse(parts.group(5)),
                        Attempts.parse(parts.group(6)))
                : NONE;
    }

    String text() {
        return "rideout=1 state=" + state + " process=" + process + " beat=" + beat + " crashes=" + crashes
                + " failing=" + Objects.toString(failing, "-") + " alone=" + Objects.toString(alone, "-");
    }
}
