package dev.rideout.http.okhttp;

import dev.rideout.http.call.Reply;
import okhttp3.Response;
import org.jspecify.annotations.Nullable;

record OkReply(Response response) implements Reply {
    @Override
    public int status() {
        return response.code();
    }

    @Override
    public @Nullable String header(String name) {
        return response.header(name);
    }

    @Override
    public void discard() {
        response.close();
    }
}
