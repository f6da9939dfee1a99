package dev.rideout.spring.jdbc;

import com.zaxxer.hikari.HikariDataSource;
import dev.rideout.jdbc.Credentials;
import java.lang.reflect.Method;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** Reads the credentials with which a HikariCP pool would open its next connection. */
final class PoolCredentials {
    /** Null before HikariCP 7. */
    private static final @Nullable Method PROVIDER =
            ReflectionUtils.findMethod(HikariDataSource.class, "getCredentialsProvider");

    private PoolCredentials() {}

    static Optional<Credentials> of(HikariDataSource pool) {
        if (PROVIDER != null && ReflectionUtils.invokeMethod(PROVIDER, pool) != null) {
            var provided = pool.getCredentialsProvider().getCredentials();
            return of(provided.getUsername(), provided.getPassword());
        }
        return of(pool.getUsername(), pool.getPassword());
    }

    private static Optional<Credentials> of(@Nullable String user, @Nullable String password) {
        return user == null || password == null ? Optional.empty() : Optional.of(new Credentials(user, password));
    }
}
