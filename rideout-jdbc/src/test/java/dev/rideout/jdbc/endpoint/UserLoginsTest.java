package dev.rideout.jdbc.endpoint;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.rideout.testkit.clock.VirtualClock;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class UserLoginsTest {
    private static final Login FIRST = login("first");
    private static final Login SECOND = login("second");
    private final SQLException refusal = new SQLException("refused", "28P01");

    private final VirtualClock clock = new VirtualClock();
    private final UserLogins user = new UserLogins(clock);

    private static Login login(String password) {
        return new Login("jdbc:postgresql://db/shop?password=" + password, new Properties());
    }

    private Login next() throws SQLException {
        return user.next(FIRST, Logins.Purpose.CALLER);
    }

    @Test
    void anOldTokenThatStillWorksIsOnlyAFallback() throws Exception {
        user.accepted(FIRST);
        user.accepted(SECOND);
        user.accepted(FIRST);
        assertThat(next()).isEqualTo(SECOND);

        assertThat(user.refused(SECOND, refusal)).isTrue();
        assertThat(next()).isEqualTo(FIRST);
    }

    @Test
    void aWrongPasswordNeverTakesThePlaceOfOneThatWorked() throws Exception {
        user.accepted(FIRST);
        user.unchecked(SECOND);
        assertThat(user.isAccepted(SECOND)).isFalse();
        assertThat(next()).isEqualTo(FIRST);

        assertThat(user.refused(FIRST, refusal)).isTrue();
        assertThat(user.refused(next(), refusal)).isFalse();
        clock.advance(Duration.ofMinutes(1));
        assertThat(next()).isEqualTo(FIRST);
    }

    @Test
    void onlyACallerRepeatsARefusedLoginAndEverMoreSeldom() throws Exception {
        user.accepted(FIRST);
        List<Integer> tried = new ArrayList<>();
        for (int second = 0; second < 200; second++) {
            if (catchThrowable(this::next) == null) {
                tried.add(second);
                user.refused(FIRST, refusal);
            }
            clock.advance(Duration.ofSeconds(1));
            assertThatThrownBy(() -> user.next(FIRST, Logins.Purpose.BACKGROUND))
                    .hasCause(refusal);
        }
        assertThat(tried).containsExactly(0, 5, 15, 35, 75, 135, 195);
    }

    @Test
    void aSupplierOfEverNewTokensThatAreAllRefusedIsHeldBackToo() throws Exception {
        int tried = 0;
        for (int token = 0; token < 100; token++) {
            user.supplied(login("token" + token));
            if (catchThrowable(this::next) == null) {
                tried++;
                user.refused(next(), refusal);
            }
        }
        assertThat(tried).isEqualTo(3);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "jdbc:postgresql://db/shop?password=%s&user=app",
                "jdbc:mariadb://db/shop?user=app&PASSWORD=%s",
                "jdbc:mysql://app:%s@db:3306,app:%<s@other:3306/shop",
                "jdbc:mysql://(host=db,password=%s)/shop",
                "jdbc:mysql://address=(host=db)(password=%s)/shop",
                "jdbc:h2:tcp://db/shop;PASSWORD=%s;USER=app"
            })
    void urlsThatDifferOnlyInTheirPasswordsAreOneDatabase(String url) {
        assertThat(withoutPasswords(url.formatted("one")))
                .isEqualTo(withoutPasswords(url.formatted("two")))
                .isNotEqualTo(withoutPasswords(url.formatted("one").replace("shop", "bank")));
    }

    private static String withoutPasswords(String url) {
        return RideoutUrl.parse(url, new Properties()).withoutPasswords().vendorUrl();
    }
}
