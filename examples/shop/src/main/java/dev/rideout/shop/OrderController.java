package dev.rideout.shop;

import jakarta.validation.Valid;
import jakarta.validation.constraints.NotBlank;
import jakarta.validation.constraints.Pattern;
import jakarta.validation.constraints.Positive;
import jakarta.validation.constraints.Size;
import java.util.UUID;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** The client chooses the order's id, so that it can always send an order again when it has had no answer. */
@RestController
@RequestMapping("/orders/{id}")
class OrderController {
    record NewOrder(
            @NotBlank @Size(max = 100) @Pattern(regexp = "\\P{Cc}*")
            String item,

            @Positive long cents) {}

    private final Orders orders;

    OrderController(Orders orders) {
        this.orders = orders;
    }

    @PutMapping
    ResponseEntity<Order.View> place(@PathVariable UUID id, @Valid @RequestBody NewOrder wanted) {
        Order.View order;
        try {
            order = orders.place(id, wanted.item(), wanted.cents());
        } catch (DataIntegrityViolationException e) {
            // The same id was placed at the same moment.
            order = orders.find(id).orElseThrow(() -> e);
        }
        if (!order.item().equals(wanted.item()) || order.cents() != wanted.cents()) {
            throw new ResponseStatusException(HttpStatus.CONFLICT, "A different order has this id.");
        }
        return ResponseEntity.accepted().body(order);
    }

    @GetMapping
    ResponseEntity<Order.View> find(@PathVariable UUID id) {
        return ResponseEntity.of(orders.find(id));
    }
}
