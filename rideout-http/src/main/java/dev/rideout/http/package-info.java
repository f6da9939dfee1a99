/** Retries and failover for HTTP clients. */
@NullMarked
package dev.rideout.http;

import org.jspecify.annotations.NullMarked;
