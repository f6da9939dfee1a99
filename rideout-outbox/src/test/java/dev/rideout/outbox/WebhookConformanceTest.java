package dev.rideout.outbox;

import static dev.rideout.outbox.WebhookReceiver.decode;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

class WebhookConformanceTest extends DestinationConformance {
    @Override
    protected FarEnd open() throws IOException {
        WebhookReceiver receiver = new WebhookReceiver(null);
        receiver.answer((request, exchange) -> exchange.sendResponseHeaders(isRefused(request) ? 422 : 204, -1));
        return new FarEnd() {
            @Override
            public String topic() {
                return "orders";
            }

            @Override
            public Subscription subscription(String name, Attempts attempts) {
                return Subscription.of(name, attempts.watch(Webhook.to(receiver.url())));
            }

            @Override
            public List<Arrival> arrivals() {
                return receiver.requests().stream()
                        .filter(request -> !isRefused(request))
                        .map(WebhookConformanceTest::arrival)
                        .toList();
            }

            @Override
            public void kill() {
                receiver.stop();
            }

            @Override
            public void start() throws IOException {
                receiver.start();
            }

            @Override
            public Message refused(Message message) {
                return message.type("Invalid");
            }

            @Override
            public void close() {
                receiver.close();
            }
        };
    }

    private static boolean isRefused(WebhookReceiver.Request request) {
        return "Invalid".equals(request.header("Rideout-Type"));
    }

    private static FarEnd.Arrival arrival(WebhookReceiver.Request request) {
        Map<String, String> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        request.headers().forEach((name, values) -> headers.put(decode(name), decode(values.get(0))));
        return new FarEnd.Arrival(
                headers.get("Idempotency-Key"),
                headers.get("Rideout-Key"),
                headers.get("Rideout-Type"),
                headers,
                request.body());
    }
}
