/** The endpoints of a service, and the choice between them. */
@NullMarked
package dev.rideout.http.balance;

import org.jspecify.annotations.NullMarked;
