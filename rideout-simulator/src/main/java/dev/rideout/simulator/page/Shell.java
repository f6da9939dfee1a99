package dev.rideout.simulator.page;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;

/** What surrounds every page's content: its style, its scripts, and a policy that allows no request or other script. */
final class Shell {
    private static final String HTML = """
            <!doctype html>
            <html lang="en">
            <head>
            <meta charset="utf-8">
            <meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; \
            form-action 'none'; style-src 'unsafe-inline'; script-src 'sha256-%s' 'sha256-%s'">
            <meta name="viewport" content="width=device-width, initial-scale=1">
            <title>%s</title>
            <style>%s</style>
            </head>
            <body>
            <main>
            %s</main>
            <script>%s</script>
            <script>%s</script>
            </body>
            </html>
            """;

    private Shell() {}

    /** Both arguments are HTML already. */
    static String around(String title, CharSequence body) throws IOException {
        String notices = resource("echarts/NOTICE") + resource("echarts/LICENSE") + resource("echarts/LICENSE-d3");
        String library = "/*\n" + notices.replace("*/", "* /") + "*/\n" + resource("echarts/echarts.min.js");
        String own = resource("plot.js") + resource("page.js");
        return HTML.formatted(hash(library), hash(own), title, resource("page.css"), body, library, own);
    }

    private static String resource(String name) throws IOException {
        try (InputStream in = Shell.class.getResourceAsStream(name)) {
            if (in == null) {
                throw new IOException("This build of Rideout lacks " + name + ", so it can't write pages.");
            }
            // A browser hashes a script after it has turned CRLF into LF.
            return new String(in.readAllBytes(), UTF_8).replace("\r\n", "\n");
        }
    }

    private static String hash(String script) {
        try {
            return Base64.getEncoder()
                    .encodeToString(MessageDigest.getInstance("SHA-256").digest(script.getBytes(UTF_8)));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every JDK has SHA-256.", e);
        }
    }
}
