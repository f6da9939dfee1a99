package dev.rideout.jdbc.endpoint;

import java.util.regex.Pattern;

/** Finds the part of a vendor's URL that may be shown, even where a password in it wasn't escaped. */
final class UrlName {
    private static final Pattern HOST_PASSWORD = Pattern.compile("(?i)(?<=[(,])\\s*\\w*password\\d*\\s*=[^,)]*");
    private static final Pattern PARAMETERS = Pattern.compile("(?s)(?:[?;]|&(?=.*[=:])).*");
    private static final Pattern BRACKETED = Pattern.compile("\\[[^]]*]|\\([^)]*\\)");
    private static final Pattern BAD_PORT = Pattern.compile(":(?!\\d*\\s*(?:,|$))");

    private UrlName() {}

    static String of(String vendorUrl) {
        String url =
                HOST_PASSWORD.matcher(vendorUrl.replaceFirst("(?i)^jdbc:", "")).replaceAll("");
        String name = withoutParameters(url);
        int slashes = name.indexOf("//");
        if (slashes >= 0) {
            name = name.substring(0, slashes + 2) + address(url.substring(slashes + 2));
        }
        return name.replaceAll("(?i)password=[^,)]*", "");
    }

    /** The hosts and the database, from what follows the two slashes. */
    private static String address(String text) {
        String head = withoutParameters(text);
        String address = head.substring(head.lastIndexOf('@') + 1);
        int last = text.lastIndexOf('@');
        String hosts = BRACKETED.matcher(address).replaceAll("").split("/", -1)[0];
        boolean sound = !BAD_PORT.matcher(hosts).find() && (address.equals(head) || address.contains("/"));
        if (last < head.length() || sound) {
            return address;
        }
        // The separator was part of a password. That ends at the last @, unless the last is a parameter's.
        return text.substring(head.length(), last).contains("=") ? "..." : withoutParameters(text.substring(last + 1));
    }

    private static String withoutParameters(String text) {
        return PARAMETERS.matcher(text).replaceFirst("");
    }
}
