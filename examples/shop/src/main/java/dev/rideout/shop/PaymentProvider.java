package dev.rideout.shop;

import java.net.URI;
import java.util.Optional;
import java.util.UUID;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.stereotype.Component;
import org.springframework.web.client.HttpClientErrorException;
import org.springframework.web.client.RestClient;

/** The payment provider's API. The injected builder brings Rideout's retries and circuit. */
@Component
class PaymentProvider {
    record ChargeRequest(UUID order, long cents) {}

    record Charge(String id) {}

    private final RestClient client;

    PaymentProvider(RestClient.Builder builder, @Value("${shop.payments.url:#{@standInProvider.url()}}") URI url) {
        this.client = builder.baseUrl(url).build();
    }

    /** Returns the charge's id, or nothing if it was declined. */
    Optional<String> charge(UUID order, long cents) {
        try {
            Charge charge = client.post()
                    .uri("/charges")
                    // The key lets Rideout send a POST again. It comes from the order, and not from this attempt, so
                    // the provider also knows a charge that we ask for again after a crash.
                    .header("Idempotency-Key", "order-" + order)
                    .contentType(MediaType.APPLICATION_JSON)
                    .body(new ChargeRequest(order, cents))
                    .retrieve()
                    .requiredBody(Charge.class);
            return Optional.of(charge.id());
        } catch (HttpClientErrorException e) {
            if (e.getStatusCode().isSameCodeAs(HttpStatus.PAYMENT_REQUIRED)) {
                return Optional.empty();
            }
            throw e;
        }
    }
}
