package dev.rideout.testkit;

import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Frames the protocol of MariaDB and MySQL. A request is a command or a step of the login. Clients send commands
 * without waiting, and one command can have many results, so each answer is followed to its last packet.
 */
final class MysqlConversation implements Conversation {
    private static final int QUIT = 0x01;
    private static final int QUERY = 0x03;
    private static final int CHANGE_USER = 0x11;
    private static final int PREPARE = 0x16;
    private static final int EXECUTE = 0x17;
    private static final int LONG_DATA = 0x18;
    private static final int CLOSE = 0x19;
    private static final int FETCH = 0x1c;
    private static final int BULK_EXECUTE = 0xfa;

    private static final int OK = 0x00;
    private static final int LOCAL_FILE = 0xfb;
    private static final int EOF = 0xfe;
    private static final int ERROR = 0xff;

    private static final int CLIENT_COMPRESS = 0x20 | 1 << 26;
    private static final int CLIENT_SSL = 0x800;
    private static final int CLIENT_DEPRECATE_EOF = 1 << 24;
    private static final int CLIENT_QUERY_ATTRIBUTES = 1 << 27;
    private static final int MORE_RESULTS = 0x08;
    private static final int CURSOR_EXISTS = 0x40;
    /** Stands for the statement that was prepared last, whose id the client has not waited for. */
    private static final int LAST_PREPARED = -1;

    private static final int FULL_PACKET = 0xffffff;
    private static final int MAX_MESSAGE_BYTES = 64 << 20;
    private static final int MAX_HELD_BYTES = 1 << 20;

    private record Command(int code, String sql) {}

    /** What the server's next packet belongs to. */
    private enum Place {
        START,
        COLUMNS,
        ROWS,
        DESCRIPTION
    }

    private final OpaqueConversation opaque = new OpaqueConversation();
    private final Queue<Command> unanswered = new ConcurrentLinkedQueue<>();
    /** Ids arrive on the server's thread and are used on the client's. */
    private final ReentrantLock naming = new ReentrantLock();

    private final StatementNames<Integer> statements = new StatementNames<>();
    private String lastPrepared = "";
    private volatile int capabilities;
    private volatile boolean loggedIn;
    private volatile boolean sendingFile;
    private volatile boolean unreadable;
    private Place place = Place.START;
    private int descriptionsLeft;

    @Override
    public Sent fromClient(DataInputStream in) throws IOException {
        Conversation.peek(in);
        if (unreadable) {
            return opaque.fromClient(in);
        }
        ByteArrayOutputStream copy = new ByteArrayOutputStream();
        ByteBuffer body = message(in, copy);
        byte[] bytes = copy.toByteArray();
        try {
            if (!loggedIn) {
                if (capabilities == 0) {
                    capabilities = body.getInt();
                    unreadable = has(CLIENT_SSL);
                }
                return new Sent(bytes, !unreadable, List.of());
            }
            if (sendingFile) {
                sendingFile = body.hasRemaining();
                return new Sent(bytes, !sendingFile, List.of());
            }
            return command(bytes, body);
        } catch (BufferUnderflowException e) {
            throw new ProtocolException("A truncated packet from the client");
        }
    }

    private Sent command(byte[] bytes, ByteBuffer body) {
        int code = Byte.toUnsignedInt(body.get());
        List<String> sql = List.of();
        switch (code) {
            case QUIT, LONG_DATA, CLOSE -> {
                return Sent.other(bytes);
            }
            case CHANGE_USER -> {
                loggedIn = false;
                return Sent.request(bytes, sql);
            }
            case QUERY -> {
                if (has(CLIENT_QUERY_ATTRIBUTES)) {
                    body.getShort(); // the numbers of attributes and of their sets
                }
                sql = List.of(StandardCharsets.UTF_8.decode(body).toString());
            }
            case PREPARE -> lastPrepared = StandardCharsets.UTF_8.decode(body).toString();
            case EXECUTE, BULK_EXECUTE -> sql = List.of(prepared(body.getInt()));
            default -> {}
        }
        unanswered.add(new Command(code, code == PREPARE ? lastPrepared : ""));
        return Sent.request(bytes, sql);
    }

    private String prepared(int id) {
        naming.lock();
        try {
            return id == LAST_PREPARED ? lastPrepared : statements.get(id);
        } finally {
            naming.unlock();
        }
    }

    @Override
    public Received fromServer(DataInputStream in) throws IOException {
        Conversation.peek(in);
        if (unreadable) {
            return opaque.fromServer(in);
        }
        ByteArrayOutputStream copy = new ByteArrayOutputStream();
        int answers = 0;
        try {
            do {
                ByteBuffer body = message(in, copy);
                answers += (loggedIn ? endsAnswer(body) : endsLoginStep(body)) ? 1 : 0;
            } while (!unreadable && in.available() > 0 && copy.size() < MAX_HELD_BYTES);
        } catch (BufferUnderflowException | IndexOutOfBoundsException e) {
            throw new ProtocolException("A truncated packet from the server");
        }
        return new Received(copy.toByteArray(), answers);
    }

    private boolean endsLoginStep(ByteBuffer body) {
        if (capabilities == 0) {
            return false; // the greeting
        }
        if (body.hasRemaining() && body.get(0) == OK) {
            unreadable = has(CLIENT_COMPRESS);
            loggedIn = true;
        }
        // "Fast authentication succeeded" is followed by an OK.
        return !body.equals(ByteBuffer.wrap(new byte[] {1, 3}));
    }

    private boolean endsAnswer(ByteBuffer body) {
        Command command = unanswered.peek();
        if (command == null) {
            return false; // a farewell, or a replication stream
        }
        int kind = Byte.toUnsignedInt(body.get(0));
        if (kind == LOCAL_FILE && place == Place.START) {
            // The end of the file is a request of its own, and the rest of this answer belongs to it.
            sendingFile = true;
            return true;
        }
        // An error numbered -1 is a progress report.
        boolean last = kind == ERROR ? body.getShort(1) != -1 : isLast(command, kind, body);
        if (last) {
            unanswered.remove();
            place = Place.START;
        }
        return last;
    }

    private boolean isLast(Command command, int kind, ByteBuffer body) {
        if (place == Place.DESCRIPTION) {
            return --descriptionsLeft == 0;
        }
        if (place == Place.START && command.code() != FETCH) {
            return switch (command.code()) {
                case PREPARE -> beginDescription(command.sql(), body);
                case QUERY, EXECUTE, BULK_EXECUTE -> {
                    if (kind == OK) {
                        yield (okStatus(body) & MORE_RESULTS) == 0;
                    }
                    place = has(CLIENT_DEPRECATE_EOF) ? Place.ROWS : Place.COLUMNS;
                    yield false;
                }
                default -> true;
            };
        }
        if (kind != EOF || body.remaining() >= FULL_PACKET) {
            place = place == Place.START ? Place.ROWS : place;
            return false;
        }
        int status = has(CLIENT_DEPRECATE_EOF) ? okStatus(body) : body.getShort(3);
        if (place == Place.COLUMNS) {
            place = Place.ROWS;
            return (status & CURSOR_EXISTS) != 0;
        }
        place = Place.START;
        return (status & MORE_RESULTS) == 0;
    }

    /** Returns whether nothing follows: the statement has neither columns nor parameters. */
    private boolean beginDescription(String sql, ByteBuffer body) {
        naming.lock();
        try {
            statements.put(body.getInt(1), sql);
        } finally {
            naming.unlock();
        }
        descriptionsLeft = packetsFor(body.getChar(5)) + packetsFor(body.getChar(7));
        place = Place.DESCRIPTION;
        return descriptionsLeft == 0;
    }

    private int packetsFor(int definitions) {
        return definitions == 0 || has(CLIENT_DEPRECATE_EOF) ? definitions : definitions + 1;
    }

    /** The status follows two numbers of variable length: the rows affected and the generated key. */
    private static int okStatus(ByteBuffer body) {
        int at = 1;
        for (int number = 0; number < 2; number++) {
            at += switch (Byte.toUnsignedInt(body.get(at))) {
                case 0xfc -> 3;
                case 0xfd -> 4;
                case 0xfe -> 9;
                default -> 1;
            };
        }
        return body.getShort(at);
    }

    private boolean has(int capability) {
        return (capabilities & capability) != 0;
    }

    /** Reads a packet and those that continue it, and returns the body of the first. */
    private static ByteBuffer message(DataInputStream in, ByteArrayOutputStream copy) throws IOException {
        byte[] first = packet(in, copy);
        for (int length = first.length; length == FULL_PACKET; ) {
            if (copy.size() > MAX_MESSAGE_BYTES) {
                throw new ProtocolException("A message of more than " + MAX_MESSAGE_BYTES + " bytes");
            }
            length = packet(in, copy).length;
        }
        return ByteBuffer.wrap(first).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static byte[] packet(DataInputStream in, ByteArrayOutputStream copy) throws IOException {
        byte[] header = new byte[4];
        in.readFully(header);
        byte[] body =
                new byte[ByteBuffer.wrap(header).order(ByteOrder.LITTLE_ENDIAN).getInt() & FULL_PACKET];
        in.readFully(body);
        copy.writeBytes(header);
        copy.writeBytes(body);
        return body;
    }
}
