package dev.rideout.http.servlet;

import dev.rideout.http.call.HttpRules;
import dev.rideout.spi.RetryMark;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.io.PrintWriter;

/** Brings the header up to date at each step that could lead to the response being committed. */
final class MarkingResponse extends HttpServletResponseWrapper {
    private final RetryMark mark;

    MarkingResponse(HttpServletResponse response, RetryMark mark) {
        super(response);
        this.mark = mark;
    }

    void update() {
        if (mark.isSet()) {
            update(getStatus());
        }
    }

    void update(int status) {
        if (!mark.isSet() || isCommitted()) {
            return;
        }
        if (status >= 500) {
            setHeader(HttpRules.RETRIED, "true");
        } else if (containsHeader(HttpRules.RETRIED)) {
            setHeader(HttpRules.RETRIED, null);
        }
    }

    @Override
    public void setStatus(int status) {
        super.setStatus(status);
        update(status);
    }

    @Override
    public void sendError(int status) throws IOException {
        update(status);
        super.sendError(status);
    }

    @Override
    public void sendError(int status, String message) throws IOException {
        update(status);
        super.sendError(status, message);
    }

    @Override
    public void flushBuffer() throws IOException {
        update();
        super.flushBuffer();
    }

    @Override
    public ServletOutputStream getOutputStream() throws IOException {
        update();
        return super.getOutputStream();
    }

    @Override
    public PrintWriter getWriter() throws IOException {
        update();
        return super.getWriter();
    }
}
