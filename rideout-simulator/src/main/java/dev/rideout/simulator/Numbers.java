package dev.rideout.simulator;

import dev.rideout.spi.Settings;
import java.math.BigDecimal;
import java.math.BigInteger;

/** Reads the numbers of a scenario, and gives each its one spelling. */
final class Numbers {
    private Numbers() {}

    static String whole(String key, String text, long least, long most) {
        if (text.matches("\\d{1,19}")) {
            var value = new BigInteger(text);
            if (value.bitLength() < Long.SIZE && value.longValue() >= least && value.longValue() <= most) {
                return value.toString();
            }
        }
        throw Settings.invalid(key, text, "a whole number from " + least + " to " + most + ", in digits alone");
    }

    static String perSecond(String key, String text) {
        double value = text.matches("\\d{1,9}(\\.\\d{1,9})?") ? Double.parseDouble(text) : 0;
        if (value < 0.001 || value > 1e8) {
            throw Settings.invalid(key, text, "a number a second from 0.001 to 100000000, such as 2000 or 0.5");
        }
        return text(value);
    }

    static String text(double value) {
        return BigDecimal.valueOf(value).stripTrailingZeros().toPlainString();
    }
}
