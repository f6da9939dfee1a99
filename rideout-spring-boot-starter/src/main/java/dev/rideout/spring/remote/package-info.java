/** Named dependencies, HTTP clients and the Servlet filter. */
@NullMarked
package dev.rideout.spring.remote;

import org.jspecify.annotations.NullMarked;
