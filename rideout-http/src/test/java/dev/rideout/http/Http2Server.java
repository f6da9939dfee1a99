package dev.rideout.http;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;

/** Just enough HTTP/2 over TLS to do one odd thing with the first request, and answer later ones with 200. */
final class Http2Server implements AutoCloseable {
    enum First {
        /** A GOAWAY that leaves the request unprocessed. */
        TURNED_AWAY,
        REFUSED,
        /** The server takes no more connections or streams, and then refuses the request. */
        REFUSED_WHILE_STOPPING,
        /** A GOAWAY that covers the request, and then no answer. */
        DRAINED,
        HUNG_UP_ON,
        /** Its connection stays open, and never answers again. */
        FROZEN,
        ANSWERED_WITH_A_PUSH
    }

    private static final int DATA = 0;
    private static final int HEADERS = 1;
    private static final int RST_STREAM = 3;
    private static final int SETTINGS = 4;
    private static final int PUSH_PROMISE = 5;
    private static final int GOAWAY = 7;

    final AtomicInteger requests = new AtomicInteger();
    private final ServerSocket listener;
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final First first;

    Http2Server(First first) throws IOException {
        this.first = first;
        listener = Loopback.TLS
                .sslContext()
                .getServerSocketFactory()
                .createServerSocket(0, 8, InetAddress.getLoopbackAddress());
        threads.execute(this::serve);
    }

    URI uri() {
        return URI.create("https://127.0.0.1:" + listener.getLocalPort());
    }

    private void serve() {
        try (SSLSocket socket = (SSLSocket) listener.accept()) {
            threads.execute(this::serve);
            socket.setSoTimeout(10_000);
            SSLParameters parameters = socket.getSSLParameters();
            parameters.setApplicationProtocols(new String[] {"h2"});
            socket.setSSLParameters(parameters);
            DataInputStream in = new DataInputStream(socket.getInputStream());
            in.skipNBytes(24);
            write(socket, SETTINGS, 0, 0, new byte[0]);
            while (true) {
                int head = in.readInt();
                boolean endsOrAcks = (in.readByte() & 1) == 1;
                int stream = in.readInt();
                in.skipNBytes(head >>> 8);
                int type = head & 0xff;
                if (type == SETTINGS && !endsOrAcks) {
                    write(socket, SETTINGS, 1, 0, new byte[0]);
                } else if ((type == DATA || type == HEADERS) && endsOrAcks) {
                    if (requests.incrementAndGet() > 1) {
                        answer(socket, stream);
                    } else {
                        misbehave(socket, stream);
                    }
                }
            }
        } catch (IOException expected) {
            // The client has hung up, or the test is over.
        }
    }

    private void misbehave(SSLSocket socket, int stream) throws IOException {
        switch (first) {
            case TURNED_AWAY -> goAwayAfter(socket, 0);
            case REFUSED -> refuse(socket, stream);
            case REFUSED_WHILE_STOPPING -> {
                listener.close();
                goAwayAfter(socket, stream);
                refuse(socket, stream);
            }
            case DRAINED -> {
                goAwayAfter(socket, stream);
                socket.close();
            }
            case HUNG_UP_ON -> socket.close();
            case FROZEN -> socket.getInputStream().transferTo(OutputStream.nullOutputStream());
            case ANSWERED_WITH_A_PUSH -> {
                byte[] authority = uri().getAuthority().getBytes(StandardCharsets.US_ASCII);
                // Stream 2, then HPACK's numbers for GET, https, /index.html and :authority.
                ByteBuffer promise =
                        ByteBuffer.allocate(9 + authority.length).putInt(2).putInt(0x82878501);
                write(
                        socket,
                        PUSH_PROMISE,
                        4,
                        stream,
                        promise.put((byte) authority.length).put(authority).array());
                answer(socket, 2);
                answer(socket, stream);
            }
        }
    }

    private static void goAwayAfter(SSLSocket socket, int stream) throws IOException {
        write(socket, GOAWAY, 0, 0, ByteBuffer.allocate(8).putInt(stream).array());
    }

    private static void refuse(SSLSocket socket, int stream) throws IOException {
        write(socket, RST_STREAM, 0, stream, new byte[] {0, 0, 0, 7});
    }

    private static void answer(SSLSocket socket, int stream) throws IOException {
        write(socket, HEADERS, 5, stream, new byte[] {(byte) 0x88});
    }

    private static void write(SSLSocket socket, int type, int flags, int stream, byte[] payload) throws IOException {
        socket.getOutputStream()
                .write(ByteBuffer.allocate(9 + payload.length)
                        .putInt(payload.length << 8 | type)
                        .put((byte) flags)
                        .putInt(stream)
                        .put(payload)
                        .array());
    }

    @Override
    public void close() throws IOException {
        listener.close();
        threads.shutdown();
    }
}
