/** What a Spring Boot application uses of Rideout: its annotations, beans and exceptions. */
@NullMarked
package dev.rideout.spring;

import org.jspecify.annotations.NullMarked;
