package dev.rideout.simulator.page;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.security.auth.module.UnixSystem;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.logging.Level;
import java.util.stream.Stream;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogEntry;
import org.openqa.selenium.logging.LogType;
import org.openqa.selenium.logging.LoggingPreferences;

/**
 * Headless Chromium, found on PATH with its driver. It takes a second or two to start, so a test class shares one.
 *
 * <pre>{@code
 * try (Browser browser = Browser.start()) {
 *     browser.open(file, Browser.Scheme.DARK);
 *     assertThat(browser.text()).contains("Outage");
 *     assertThat(browser.consoleErrors()).isEmpty();
 * }
 * }</pre>
 */
public final class Browser implements AutoCloseable {
    public enum Scheme {
        LIGHT,
        DARK
    }

    private final ChromeDriver driver;
    private final List<String> errors = new ArrayList<>();
    private final List<String> requests = new ArrayList<>();
    private String url = "";

    private Browser(ChromeDriver driver) {
        this.driver = driver;
    }

    public static Browser start() {
        LoggingPreferences logs = new LoggingPreferences();
        logs.enable(LogType.BROWSER, Level.SEVERE);
        logs.enable(LogType.PERFORMANCE, Level.ALL);
        ChromeOptions options = new ChromeOptions()
                .setBinary(onPath("chromium", "chromium-browser", "google-chrome"))
                .addArguments(
                        "--headless",
                        "--disable-gpu",
                        "--disable-quic",
                        "--disable-dev-shm-usage",
                        "--no-first-run",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--hide-scrollbars",
                        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        if (new UnixSystem().getUid() == 0) {
            // Chromium refuses to start its sandbox as root.
            options.addArguments("--no-sandbox");
        }
        options.setCapability(ChromeOptions.LOGGING_PREFS, logs);
        options.setScriptTimeout(Duration.ofMinutes(2));
        // Given both programs, Selenium doesn't run its manager, which would download them and report its use.
        ChromeDriverService service = new ChromeDriverService.Builder()
                .usingDriverExecutable(onPath("chromedriver"))
                .withTimeout(Duration.ofMinutes(2))
                .build();
        return new Browser(new ChromeDriver(service, options));
    }

    /** Opens the file in light, 1,280 pixels wide. */
    public Browser open(Path file) {
        return open(file, Scheme.LIGHT);
    }

    public Browser open(Path file, Scheme scheme) {
        return open(file, scheme, 1280);
    }

    /** Returns when the page's scripts have run. Earlier pages' errors and requests are forgotten. */
    public Browser open(Path file, Scheme scheme, int width) {
        driver.get("about:blank");
        consoleErrors();
        requests();
        errors.clear();
        requests.clear();
        driver.executeCdpCommand(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", width, "height", 900, "deviceScaleFactor", 1, "mobile", false));
        prefer(scheme);
        driver.get(file.toUri().toString());
        url = driver.getCurrentUrl();
        return this;
    }

    /** Changes the reader's preference while the page stays open. */
    public void prefer(Scheme scheme) {
        Map<String, String> feature =
                Map.of("name", "prefers-color-scheme", "value", scheme == Scheme.DARK ? "dark" : "light");
        driver.executeCdpCommand("Emulation.setEmulatedMedia", Map.of("features", List.of(feature)));
    }

    /** The visible text. It includes what is written in charts, except in those of over 5,000 points. */
    public String text() {
        return (String) run("return document.body.innerText");
    }

    /** Runs a function's body, which gets {@code arguments} and may return a value or a promise. */
    public Object run(String script, Object... arguments) {
        return driver.executeScript(script, arguments);
    }

    /** How many plots have something drawn in them. A chart with both lanes and series is two plots. */
    public int plotsDrawn() {
        return ((Number) run("return [...document.querySelectorAll('.plot')]"
                        + ".filter(plot => plot.querySelector('svg path, canvas')).length"))
                .intValue();
    }

    /** Uncaught exceptions, refusals by the page's security policy, and calls of console.error. */
    public List<String> consoleErrors() {
        driver.manage().logs().get(LogType.BROWSER).forEach(entry -> errors.add(entry.getMessage()));
        return List.copyOf(errors);
    }

    /** The URLs that the page asked for, other than its own. */
    public List<String> requests() {
        ObjectMapper json = new ObjectMapper();
        for (LogEntry entry : driver.manage().logs().get(LogType.PERFORMANCE)) {
            try {
                JsonNode message = json.readTree(entry.getMessage()).path("message");
                if (message.path("method").asText().equals("Network.requestWillBeSent")
                        && message.at("/params/documentURL").asText().equals(url)) {
                    requests.add(message.at("/params/request/url").asText());
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        return requests.stream().filter(asked -> !asked.equals(url)).toList();
    }

    /** Writes a PNG of the whole page, making its folder if need be. */
    public void screenshot(Path png) throws IOException {
        Map<String, Object> clip = Map.of(
                "x", 0,
                "y", 0,
                "width", run("return innerWidth"),
                "height", run("return document.documentElement.scrollHeight"),
                "scale", 1);
        Object data = driver.executeCdpCommand(
                        "Page.captureScreenshot", Map.of("captureBeyondViewport", true, "clip", clip))
                .get("data");
        Files.createDirectories(png.toAbsolutePath().getParent());
        Files.write(png, Base64.getDecoder().decode((String) data));
    }

    @Override
    public void close() {
        driver.quit();
    }

    private static File onPath(String... names) {
        return Stream.of(names)
                .flatMap(name -> Stream.of(System.getenv("PATH").split(File.pathSeparator))
                        .map(dir -> new File(dir, name)))
                .filter(File::canExecute)
                .findFirst()
                .orElseThrow(() -> new IllegalStateException(
                        names[0] + " is not on PATH. On Debian: apt-get install chromium chromium-driver"));
    }
}
