package dev.rideout.cli.outbox;

import static dev.rideout.cli.command.Terminal.visible;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.rideout.cli.command.Table;
import dev.rideout.cli.command.Terminal;
import dev.rideout.outbox.DeadLetter;
import java.io.PrintWriter;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Dead letters, for people and for scripts. All their text is someone else's. */
final class Letters {
    private Letters() {}

    /** A payload in a form that is exact, and safe to print. */
    private record Payload(String encoding, String text) {
        static Payload of(byte[] bytes) {
            String text = new String(bytes, UTF_8);
            String flat = text.replace('\n', ' ').replace('\t', ' ');
            return Arrays.equals(text.getBytes(UTF_8), bytes) && visible(flat).equals(flat)
                    ? new Payload("utf-8", text)
                    : new Payload("base64", Base64.getEncoder().encodeToString(bytes));
        }
    }

    static void print(List<DeadLetter> letters, PrintWriter out) {
        if (letters.isEmpty()) {
            out.println("No dead letters.");
            return;
        }
        Table table = Table.ofText().row("id", "destination", "topic", "key", "attempts", "parked", "error");
        for (DeadLetter letter : letters) {
            table.row(
                    shown(letter.id()),
                    shown(letter.destination()),
                    shown(letter.topic()),
                    shown(letter.key()),
                    Integer.toString(letter.attempts()),
                    letter.parked().truncatedTo(ChronoUnit.SECONDS).toString(),
                    shown(letter.error()));
        }
        table.print(out);
    }

    static void print(DeadLetter.Whole whole, PrintWriter out) {
        DeadLetter letter = whole.letter();
        out.println(shown(letter.id()) + " at " + shown(letter.destination()));
        Table table = Table.ofText()
                .row("topic", shown(letter.topic()))
                .row("key", shown(letter.key()))
                .row("holds its key", letter.holdsKey() ? "yes" : "no")
                .row("type", shown(letter.type()))
                .row("added", letter.added().toString())
                .row("parked", letter.parked().toString())
                .row("attempts", Integer.toString(letter.attempts()))
                .row("error", shown(letter.error()));
        whole.detail().lines().forEach(line -> table.row("detail", shown(line)));
        whole.headers().forEach((name, value) -> table.row("header", shown(name + ": " + value)));
        Payload payload = Payload.of(whole.payload());
        table.row("payload", Terminal.count(whole.payload().length, "byte") + ", in " + payload.encoding() + ":")
                .print(out);
        out.println(payload.text());
    }

    static ObjectNode json(DeadLetter letter) {
        return JsonNodeFactory.instance
                .objectNode()
                .put("id", letter.id())
                .put("destination", letter.destination())
                .put("topic", letter.topic())
                .put("key", letter.key())
                .put("holds_key", letter.holdsKey())
                .put("type", letter.type())
                .put("added", letter.added().toString())
                .put("parked", letter.parked().toString())
                .put("attempts", letter.attempts())
                .put("error", letter.error());
    }

    static ObjectNode json(DeadLetter.Whole whole) {
        ObjectNode json = json(whole.letter()).put("detail", whole.detail());
        ObjectNode headers = json.putObject("headers");
        whole.headers().forEach(headers::put);
        Payload payload = Payload.of(whole.payload());
        return json.put("payload_encoding", payload.encoding()).put("payload", payload.text());
    }

    private static String shown(@Nullable String text) {
        return text == null ? "-" : visible(text);
    }
}
