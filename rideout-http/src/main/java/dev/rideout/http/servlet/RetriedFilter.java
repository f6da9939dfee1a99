package dev.rideout.http.servlet;

import dev.rideout.spi.Nesting;
import dev.rideout.spi.RetryMark;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/**
 * Sets {@code Rideout-Retried: true} on a 5xx response if a Rideout call made for the request gave up after retrying.
 * Rideout's clients don't retry such a response, so a chain of services retries only at its far end.
 *
 * <pre>{@code
 * FilterRegistration.Dynamic filter = context.addFilter("retried", RetriedFilter.class);
 * filter.setAsyncSupported(true);
 * filter.addMappingForUrlPatterns(EnumSet.allOf(DispatcherType.class), false, "/*");
 * }</pre>
 */
@SuppressWarnings("exports") // A transitive requirement would force an optional library on every user.
public final class RetriedFilter implements Filter {
    private static final String MARK = RetryMark.class.getName();

    /** The filter has no settings. */
    public RetriedFilter() {}

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        if (!(request instanceof HttpServletRequest in && response instanceof HttpServletResponse out)) {
            chain.doFilter(request, response);
            return;
        }
        // An async or error dispatch goes on with the mark of the first one.
        RetryMark mark = request.getAttribute(MARK) instanceof RetryMark earlier ? earlier : new RetryMark();
        request.setAttribute(MARK, mark);
        MarkingResponse marking = new MarkingResponse(out, mark);
        try (RetryMark.Binding bound = RetryMark.bind(mark)) {
            marking.update();
            chain.doFilter(new MarkingRequest(in, marking, mark), marking);
            if (!request.isAsyncStarted()) {
                marking.update();
            }
        } catch (IOException | ServletException | RuntimeException e) {
            if (Nesting.isRetried(e)) {
                RetryMark.set(mark);
            }
            marking.update(HttpServletResponse.SC_INTERNAL_SERVER_ERROR);
            throw e;
        }
    }
}
