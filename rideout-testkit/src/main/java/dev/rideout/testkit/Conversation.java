package dev.rideout.testkit;

import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/**
 * Cuts one connection's two streams into pieces, and changes no byte. One thread reads each stream. Both methods throw
 * {@link EOFException} at its end.
 */
interface Conversation {
    /**
     * Bytes from the client.
     *
     * @param request whether the server will answer; false for one-way messages and the other parts of a long request
     * @param sql the statements that the request runs
     */
    @SuppressWarnings("ArrayRecordComponent") // passed on once, never compared
    record Sent(byte[] bytes, boolean request, List<String> sql) {
        static Sent request(byte[] bytes, List<String> sql) {
            return new Sent(bytes, true, sql);
        }

        static Sent other(byte[] bytes) {
            return new Sent(bytes, false, List.of());
        }
    }

    /**
     * Bytes from the server.
     *
     * @param answers how many requests these bytes prove to have been carried out
     */
    @SuppressWarnings("ArrayRecordComponent") // passed on once, never compared
    record Received(byte[] bytes, int answers) {}

    Sent fromClient(DataInputStream in) throws IOException;

    Received fromServer(DataInputStream in) throws IOException;

    /** Waits for a byte, and returns it with those that came along. */
    static byte[] chunk(DataInputStream in) throws IOException {
        byte first = in.readByte();
        byte[] rest = in.readNBytes(Math.min(in.available(), 1 << 16));
        byte[] bytes = Arrays.copyOf(new byte[] {first}, rest.length + 1);
        System.arraycopy(rest, 0, bytes, 1, rest.length);
        return bytes;
    }

    /** Waits for a byte, and leaves it in the stream. */
    static byte peek(DataInputStream in) throws IOException {
        in.mark(1);
        byte next = in.readByte();
        in.reset();
        return next;
    }
}
