package dev.rideout.http.servlet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rideout.Dependency;
import dev.rideout.Policy;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.FilterRegistration;
import jakarta.servlet.ServletContext;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.catalina.Context;
import org.apache.catalina.Wrapper;
import org.apache.catalina.startup.Tomcat;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RetriedFilterTest {
    private static final HttpClient CLIENT = HttpClient.newHttpClient();
    private static final Tomcat TOMCAT = new Tomcat();

    @BeforeAll
    static void start(@TempDir Path folder) throws Exception {
        TOMCAT.setBaseDir(folder.toString());
        TOMCAT.setPort(0);
        TOMCAT.getConnector().setProperty("address", "127.0.0.1");
        // With one thread, a mark that outlived its request would show on the next.
        TOMCAT.getConnector().setProperty("maxThreads", "1");
        Context app = TOMCAT.addContext("", null);
        Wrapper servlet = Tomcat.addServlet(app, "app", new App());
        servlet.setAsyncSupported(true);
        servlet.addMapping("/*");
        app.addServletContainerInitializer((classes, context) -> register(context), null);
        TOMCAT.start();
    }

    private static void register(ServletContext context) {
        // docs:begin http-filter
        FilterRegistration.Dynamic filter = context.addFilter("retried", RetriedFilter.class);
        filter.setAsyncSupported(true);
        filter.addMappingForUrlPatterns(EnumSet.allOf(DispatcherType.class), false, "/*");
        // docs:end
    }

    @AfterAll
    static void stop() throws Exception {
        TOMCAT.stop();
        TOMCAT.destroy();
    }

    @ParameterizedTest
    @CsvSource({
        "status,503,true",
        "own-failure,503,false",
        "flushed,502,true",
        "status-first,503,true",
        "send-error,504,true",
        "thrown,500,true",
        "own-exception,500,false",
        "fallback,200,false",
        "second-thoughts,200,false",
        "async-start,503,true",
        "async-call,503,true",
        "async-dispatch,503,true",
        "async-own-failure,503,false"
    })
    void onlyAServerErrorAfterRetriesIsMarked(String path, int status, boolean marked) throws Exception {
        URI uri = URI.create("http://127.0.0.1:" + TOMCAT.getConnector().getLocalPort() + "/" + path);
        var response = CLIENT.send(HttpRequest.newBuilder(uri).build(), BodyHandlers.discarding());
        assertThat(response.statusCode()).isEqualTo(status);
        assertThat(response.headers().allValues("Rideout-Retried")).hasSize(marked ? 1 : 0);
    }

    private static final class App extends HttpServlet {
        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
            switch (request.getPathInfo().substring(1)) {
                case "own-failure" -> response.setStatus(503);
                case "own-exception" -> throw new IOException("the servlet's own");
                case "thrown" -> call();
                case "fallback" -> callInVain();
                case "status" -> {
                    callInVain();
                    response.setStatus(503);
                }
                case "status-first" -> {
                    response.setStatus(503);
                    callInVain();
                }
                case "flushed" -> {
                    callInVain();
                    response.setStatus(502);
                    response.getWriter().append("sorry").flush();
                }
                case "send-error" -> {
                    callInVain();
                    response.sendError(504);
                }
                case "second-thoughts" -> {
                    callInVain();
                    response.setStatus(503);
                    response.setStatus(200);
                }
                case "async-start" -> {
                    AsyncContext async = request.startAsync();
                    async.start(() -> {
                        callInVain();
                        fail(async);
                    });
                }
                case "async-dispatch" -> {
                    AsyncContext async = request.startAsync();
                    async.start(() -> {
                        callInVain();
                        async.dispatch("/own-failure");
                    });
                }
                case "async-call" -> {
                    AsyncContext async = request.startAsync();
                    var unused = down().callAsync(() -> CompletableFuture.failedFuture(new ConnectException()))
                            .whenComplete((result, failure) -> fail(async));
                }
                case "async-own-failure" -> {
                    AsyncContext async = request.startAsync();
                    async.start(() -> fail(async));
                }
                default -> response.setStatus(404);
            }
        }

        private static void fail(AsyncContext async) {
            ((HttpServletResponse) async.getResponse()).setStatus(503);
            async.complete();
        }

        private static Dependency down() {
            return Dependency.of("down", Policy.of(Map.of("backoff", "1ms")));
        }

        private static void call() throws IOException {
            down().call(() -> {
                throw new ConnectException();
            });
        }

        private static void callInVain() {
            try {
                call();
            } catch (IOException expected) {
                // The servlet answers in its own way.
            }
        }
    }
}
