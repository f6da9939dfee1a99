package dev.rideout.http.servlet;

import dev.rideout.spi.RetryMark;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.ServletContext;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;

/** Carries the mark, and the response that shows it, into a servlet's async work. */
final class MarkingRequest extends HttpServletRequestWrapper {
    private final MarkingResponse marking;
    private final RetryMark mark;

    MarkingRequest(HttpServletRequest request, MarkingResponse marking, RetryMark mark) {
        super(request);
        this.marking = marking;
        this.mark = mark;
    }

    @Override
    public AsyncContext startAsync() {
        return new Context(super.startAsync());
    }

    @Override
    public AsyncContext startAsync(ServletRequest request, ServletResponse response) {
        return new Context(super.startAsync(request, response));
    }

    @Override
    public AsyncContext getAsyncContext() {
        return new Context(super.getAsyncContext());
    }

    private final class Context implements AsyncContext {
        private final AsyncContext context;

        Context(AsyncContext context) {
            this.context = context;
        }

        @Override
        public ServletResponse getResponse() {
            ServletResponse response = context.getResponse();
            return context.hasOriginalRequestAndResponse() ? marking : response;
        }

        @Override
        public void start(Runnable work) {
            context.start(() -> {
                try (RetryMark.Binding bound = RetryMark.bind(mark)) {
                    work.run();
                }
            });
        }

        @Override
        public void complete() {
            marking.update();
            context.complete();
        }

        @Override
        public ServletRequest getRequest() {
            return context.getRequest();
        }

        @Override
        public boolean hasOriginalRequestAndResponse() {
            return context.hasOriginalRequestAndResponse();
        }

        @Override
        public void dispatch() {
            context.dispatch();
        }

        @Override
        public void dispatch(String path) {
            context.dispatch(path);
        }

        @Override
        public void dispatch(ServletContext servletContext, String path) {
            context.dispatch(servletContext, path);
        }

        @Override
        public void addListener(AsyncListener listener) {
            context.addListener(listener);
        }

        @Override
        public void addListener(AsyncListener listener, ServletRequest request, ServletResponse response) {
            context.addListener(listener, request, response);
        }

        @Override
        public <T extends AsyncListener> T createListener(Class<T> type) throws ServletException {
            return context.createListener(type);
        }

        @Override
        public void setTimeout(long millis) {
            context.setTimeout(millis);
        }

        @Override
        public long getTimeout() {
            return context.getTimeout();
        }
    }
}
