/** RabbitMQ as a destination of the outbox. */
@NullMarked
package dev.rideout.rabbitmq;

import org.jspecify.annotations.NullMarked;
