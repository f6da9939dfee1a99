package dev.rideout.testkit;

import java.io.DataInputStream;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/** Knows only whose turn it is: a request begins when the client speaks, and is answered when the server does. */
final class OpaqueConversation implements Conversation {
    private final AtomicBoolean awaitingAnswer = new AtomicBoolean();

    @Override
    public Sent fromClient(DataInputStream in) throws IOException {
        return sent(Conversation.chunk(in), List.of());
    }

    Sent sent(byte[] bytes, List<String> sql) {
        return awaitingAnswer.getAndSet(true) ? Sent.other(bytes) : Sent.request(bytes, sql);
    }

    boolean isAwaitingAnswer() {
        return awaitingAnswer.get();
    }

    @Override
    public Received fromServer(DataInputStream in) throws IOException {
        byte[] bytes = Conversation.chunk(in);
        return new Received(bytes, awaitingAnswer.getAndSet(false) ? 1 : 0);
    }
}
