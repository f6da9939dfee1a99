package dev.rideout.testkit;

import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * Frames PostgreSQL's messages. A request runs up to a Sync, a simple Query or a step of the login, and is answered by
 * ReadyForQuery or the next step. The SQL of a named statement travels only once, so names are remembered.
 */
final class PostgresConversation implements Conversation {
    private static final int CANCEL_REQUEST = 80877102;
    private static final int SSL_REQUEST = 80877103;
    private static final int GSS_REQUEST = 80877104;
    private static final int AUTHENTICATION_OK = 0;
    private static final int AUTHENTICATION_SASL_FINAL = 12;
    private static final int MAX_MESSAGE_BYTES = 64 << 20;
    private static final int MAX_HELD_BYTES = 1 << 20;

    private final OpaqueConversation opaque = new OpaqueConversation();
    private final StatementNames<String> statements = new StatementNames<>();
    private final List<String> sql = new ArrayList<>();
    private boolean started;
    private volatile boolean negotiating;
    private volatile boolean encrypted;

    @Override
    public Sent fromClient(DataInputStream in) throws IOException {
        byte first = Conversation.peek(in);
        // A startup message begins with a small length. Anything else is TLS without negotiation.
        if (encrypted || (!started && first != 0)) {
            encrypted = true;
            return opaque.fromClient(in);
        }
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        if (!started) {
            int code = body(in, bytes, 4).getInt();
            negotiating = code == SSL_REQUEST || code == GSS_REQUEST;
            started = !negotiating;
            return new Sent(bytes.toByteArray(), code != CANCEL_REQUEST, List.of());
        }
        while (bytes.size() < MAX_HELD_BYTES) {
            char type = (char) in.readUnsignedByte();
            bytes.write(type);
            note(type, body(in, bytes, 0));
            // Sync, Query, password, function call, and the two ends of COPY.
            if ("SQpFcf".indexOf(type) >= 0) {
                Sent request = Sent.request(bytes.toByteArray(), List.copyOf(sql));
                sql.clear();
                return request;
            }
            // Flush, Terminate and COPY data must not wait for a Sync.
            if ("HXd".indexOf(type) >= 0) {
                break;
            }
        }
        return Sent.other(bytes.toByteArray());
    }

    private void note(char type, ByteBuffer body) {
        switch (type) {
            case 'Q' -> sql.add(string(body));
            case 'P' -> statements.put(string(body), string(body));
            case 'B' -> {
                string(body); // the portal
                sql.add(statements.get(string(body)));
            }
            case 'C' -> {
                if (body.hasRemaining() && body.get() == 'S') {
                    statements.remove(string(body));
                }
            }
            default -> {}
        }
    }

    @Override
    public Received fromServer(DataInputStream in) throws IOException {
        Conversation.peek(in);
        if (encrypted) {
            return opaque.fromServer(in);
        }
        if (negotiating) {
            negotiating = false;
            byte verdict = in.readByte();
            encrypted = verdict != 'N';
            return new Received(new byte[] {verdict}, 1);
        }
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        int answers = 0;
        do {
            char type = (char) in.readUnsignedByte();
            bytes.write(type);
            ByteBuffer body = body(in, bytes, type == 'R' ? 4 : 0);
            // ReadyForQuery, or the server's turn ends with a wish for COPY data or a password.
            if (type == 'Z' || type == 'G' || (type == 'R' && asksForMore(body.getInt()))) {
                answers++;
            }
        } while (in.available() > 0 && bytes.size() < MAX_HELD_BYTES);
        return new Received(bytes.toByteArray(), answers);
    }

    private static boolean asksForMore(int authenticationCode) {
        return authenticationCode != AUTHENTICATION_OK && authenticationCode != AUTHENTICATION_SASL_FINAL;
    }

    private static ByteBuffer body(DataInputStream in, ByteArrayOutputStream copy, int atLeast) throws IOException {
        int length = in.readInt();
        if (length < 4 + atLeast || length > MAX_MESSAGE_BYTES) {
            throw new ProtocolException("A message of " + length + " bytes");
        }
        byte[] body = new byte[length - 4];
        in.readFully(body);
        copy.writeBytes(ByteBuffer.allocate(4).putInt(length).array());
        copy.writeBytes(body);
        return ByteBuffer.wrap(body);
    }

    private static String string(ByteBuffer body) {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        while (body.hasRemaining()) {
            byte next = body.get();
            if (next == 0) {
                break;
            }
            text.write(next);
        }
        return text.toString(StandardCharsets.UTF_8);
    }
}
