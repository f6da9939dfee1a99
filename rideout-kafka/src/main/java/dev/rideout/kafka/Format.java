package dev.rideout.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;

/** The version of what is stored in a group's own topics. */
final class Format {
    static final String HEADER = "rideout-format";
    static final String LATER = "is in a later format than this Rideout reads, which is " + HEADER + " 1";

    private Format() {}

    static void stamp(Headers headers) {
        headers.add(HEADER, current());
    }

    /** A record without the header is taken for the first format. */
    static boolean isLater(Headers headers) {
        Header header = headers.lastHeader(HEADER);
        return header != null && !Arrays.equals(header.value(), current());
    }

    private static byte[] current() {
        return "1".getBytes(UTF_8);
    }
}
