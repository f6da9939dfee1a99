package dev.rideout.cli.yaml;

import dev.rideout.Policy;
import dev.rideout.cli.command.UsageException;
import dev.rideout.spi.Settings;
import java.nio.file.Path;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.yaml.snakeyaml.DumperOptions.FlowStyle;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;

/**
 * One place in the file. Its errors give the file, the line and the key, and never a value: any may be a secret.
 *
 * @param path the keys that lead here, as in {@code destinations.audit.http}
 */
public record Value(Path file, Variables variables, String path, int line, Node node) {
    private static final Set<Tag> UNTAGGED = Set.of(Tag.STR, Tag.SEQ, Tag.MAP);

    /** The text, with its variables filled in. */
    public String text() {
        String typed =
                shaped(ScalarNode.class, "one value, not a list or a mapping").getValue();
        return checking(() -> variables.expand(typed));
    }

    /** The text, through a reader that throws {@link IllegalArgumentException}. */
    public <T> T as(Function<String, T> reader) {
        String text = text();
        return checking(() -> reader.apply(text));
    }

    /** Gives this place to the complaint of a check. */
    public <T> T checking(Supplier<T> check) {
        try {
            return check.get();
        } catch (IllegalArgumentException e) {
            throw error(String.valueOf(e.getMessage()).replaceFirst("(?s)^Bad value .*: expected", "Expected"));
        }
    }

    public String oneOf(List<String> words) {
        String word = text();
        if (!words.contains(word)) {
            throw error("Unknown value. Expected " + String.join(" or ", words) + ".");
        }
        return word;
    }

    public List<Value> list() {
        return shaped(SequenceNode.class, "a list, such as [a, b]").getValue().stream()
                .map(item -> new Value(file, variables, path, lineOf(item), item))
                .toList();
    }

    /** A mapping with any keys, in the file's order. */
    public Map<String, Value> entries() {
        MappingNode mapping = shaped(MappingNode.class, "keys with values, as in 'key: value'");
        Map<String, Value> entries = new LinkedHashMap<>();
        for (NodeTuple tuple : mapping.getValue()) {
            var here = new Value(file, variables, path, lineOf(tuple.getKeyNode()), tuple.getKeyNode());
            if (mapping.getFlowStyle() == FlowStyle.FLOW && isAbsent(tuple.getValueNode())) {
                // This "key" may be the rest of a password.
                throw here.error(
                        "An entry has no value. Put a space after each colon, and quote a value with a comma.");
            }
            String key = here.key();
            var value = new Value(
                    file, variables, path.isEmpty() ? key : path + "." + key, here.line, tuple.getValueNode());
            Value first = entries.putIfAbsent(key, value);
            if (first != null) {
                throw value.error("Duplicate key, first given on line " + first.line + ".");
            }
        }
        return entries;
    }

    /** A mapping with no keys but these. */
    public Section section(Collection<String> keys) {
        Map<String, Value> entries = entries();
        entries.forEach((key, value) -> {
            if (!keys.contains(key)) {
                throw value.unknown(key, keys);
            }
        });
        return new Section(this, entries);
    }

    /** A mapping with a policy's keys. Each value is checked where it stands, so that an error has its line. */
    public Policy policy() {
        Policy.Builder policy = Policy.builder();
        section(Policy.keys()).entries().forEach((key, value) -> value.as(text -> policy.set(key, text)));
        return checking(policy::build);
    }

    public UsageException unknown(String key, Collection<String> valid) {
        return error("Unknown key. Did you mean " + Settings.nearest(key, valid) + "?");
    }

    public UsageException error(String complaint) {
        return new UsageException(file + ":" + line + ": " + (path.isEmpty() ? "" : path + ": ") + complaint);
    }

    /** The node's own text would show the value. */
    @Override
    public String toString() {
        return path;
    }

    private String key() {
        String key = shaped(ScalarNode.class, "a plain key").getValue();
        if (key.equals("<<")) {
            throw error("Merge keys (<<) are not supported. An alias can stand for a whole value.");
        } else if (key.matches("(?s).*[\\p{Cf}\\p{Z}&&[^ ]].*")) {
            throw error("A key holds an invisible character, such as a no-break space. Type the line again.");
        } else if (!key.matches("[\\w.-]{1,128}")) {
            throw error("A key has up to 128 letters, digits, dots, dashes and underscores, then a colon and a space.");
        }
        return key;
    }

    private <T extends Node> T shaped(Class<T> shape, String expected) {
        if (!UNTAGGED.contains(node.getTag())) {
            throw error("Tags (!) are not supported. " + Document.QUOTE_IT);
        } else if (isAbsent(node)) {
            throw error(
                    shape == ScalarNode.class
                            ? "No value. Write '' for an empty one, and quote one that starts with # or &."
                            : "No value. Expected " + expected + ".");
        } else if (!shape.isInstance(node)) {
            throw error("Expected " + expected + ".");
        }
        return shape.cast(node);
    }

    private static boolean isAbsent(Node node) {
        return node instanceof ScalarNode scalar
                && scalar.isPlain()
                && scalar.getValue().isEmpty();
    }

    private static int lineOf(Node node) {
        return node.getStartMark().getLine() + 1;
    }

    /** A mapping whose keys have been checked. */
    public record Section(Value whole, Map<String, Value> entries) {
        public Optional<Value> optional(String key) {
            return Optional.ofNullable(entries.get(key));
        }

        public Value required(String key) {
            return optional(key).orElseThrow(() -> whole.error("The key " + key + " is missing."));
        }
    }
}
