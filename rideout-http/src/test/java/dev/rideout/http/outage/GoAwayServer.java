package dev.rideout.http.outage;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Speaks just enough HTTP/2 to answer a connection's first request with a GOAWAY that says no stream was processed. A
 * real balancer does so only when a request and its GOAWAY cross on the wire, which a test can't arrange.
 */
final class GoAwayServer implements AutoCloseable {
    private static final int PREFACE_BYTES = 24;
    private static final int HEADERS = 1;
    private static final byte[] SETTINGS = {0, 0, 0, 4, 0, 0, 0, 0, 0};
    private static final byte[] SETTINGS_ACK = {0, 0, 0, 4, 1, 0, 0, 0, 0};
    private static final byte[] GOAWAY_BEFORE_ANY_STREAM = {0, 0, 8, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};

    private final ServerSocket listener = new ServerSocket(0, 8, InetAddress.getLoopbackAddress());
    private final AtomicInteger refused = new AtomicInteger();

    GoAwayServer() throws IOException {}

    int port() {
        return listener.getLocalPort();
    }

    int refused() {
        return refused.get();
    }

    /** Serves one connection in the background, and runs the action just before its GOAWAY. */
    void refuseNext(Runnable action) {
        Thread thread = new Thread(() -> {
            try (Socket socket = listener.accept()) {
                refuse(new DataInputStream(socket.getInputStream()), socket.getOutputStream(), action);
            } catch (IOException gone) {
                // Either the client hung up after the GOAWAY, or the count of refusals fails the test.
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    private void refuse(DataInputStream in, OutputStream out, Runnable action) throws IOException {
        in.skipNBytes(PREFACE_BYTES);
        out.write(SETTINGS);
        skipFrame(in);
        out.write(SETTINGS_ACK);
        int type;
        do {
            type = skipFrame(in);
        } while (type != HEADERS);
        action.run();
        refused.incrementAndGet();
        out.write(GOAWAY_BEFORE_ANY_STREAM);
        in.transferTo(OutputStream.nullOutputStream());
    }

    /** Returns the frame's type. */
    private static int skipFrame(DataInputStream in) throws IOException {
        int lengthAndType = in.readInt();
        in.skipNBytes(5L + (lengthAndType >>> 8));
        return lengthAndType & 0xff;
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
