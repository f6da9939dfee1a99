package dev.rideout.testkit;

import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.charset.StandardCharsets;
import java.util.List;

/**
 * H2's messages carry no length, but its client waits for each answer. So only the head of a request is decoded: the
 * operation, and for a command its id, whose SQL travelled once, when it was prepared.
 */
final class H2Conversation implements Conversation {
    // From org.h2.engine.SessionRemote.
    private static final int PREPARE = 0;
    private static final int EXECUTE_QUERY = 2;
    private static final int EXECUTE_UPDATE = 3;
    private static final int COMMAND_CLOSE = 4;
    private static final int RESULT_RESET = 6;
    private static final int RESULT_CLOSE = 7;
    private static final int CHANGE_ID = 9;
    private static final int PREPARE_READ_PARAMS = 18;
    private static final int EXECUTE_BATCH = 20;

    private static final int MAX_SQL_CHARS = 32 << 20;

    private final OpaqueConversation turns = new OpaqueConversation();
    private final StatementNames<Integer> commands = new StatementNames<>();
    private boolean greeted;

    @Override
    public Sent fromClient(DataInputStream in) throws IOException {
        Conversation.peek(in);
        if (!greeted || turns.isAwaitingAnswer()) {
            greeted = true;
            return turns.fromClient(in);
        }
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        List<String> sql = List.of();
        int operation = copyInt(in, out);
        switch (operation) {
            case COMMAND_CLOSE, RESULT_RESET, RESULT_CLOSE, CHANGE_ID -> {
                int id = copyInt(in, out);
                if (operation == COMMAND_CLOSE) {
                    commands.remove(id);
                } else if (operation == CHANGE_ID) {
                    copyInt(in, out);
                }
                return Sent.other(bytes.toByteArray());
            }
            case PREPARE, PREPARE_READ_PARAMS -> {
                int id = copyInt(in, out);
                int length = copyInt(in, out);
                if (length < 0 || length > MAX_SQL_CHARS) {
                    throw new ProtocolException("SQL of " + length + " characters");
                }
                byte[] text = in.readNBytes(2 * length);
                out.write(text);
                commands.put(id, new String(text, StandardCharsets.UTF_16BE));
            }
            case EXECUTE_QUERY, EXECUTE_UPDATE, EXECUTE_BATCH -> sql = List.of(commands.get(copyInt(in, out)));
            default -> {}
        }
        out.write(in.readNBytes(in.available()));
        return turns.sent(bytes.toByteArray(), sql);
    }

    private static int copyInt(DataInputStream in, DataOutputStream out) throws IOException {
        int value = in.readInt();
        out.writeInt(value);
        return value;
    }

    @Override
    public Received fromServer(DataInputStream in) throws IOException {
        return turns.fromServer(in);
    }
}
