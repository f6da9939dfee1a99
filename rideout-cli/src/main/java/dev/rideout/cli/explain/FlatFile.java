package dev.rideout.cli.explain;

import dev.rideout.cli.command.UsageException;
import dev.rideout.cli.yaml.Document;
import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;

/**
 * A properties or YAML file as dotted keys with text. Most of an application's file is none of Rideout's business, so
 * any key is taken, and no variable is filled in yet.
 */
final class FlatFile {
    /** Aliases multiply a small file, and can form a loop. */
    private static final int MOST_CHARACTERS = 4_000_000;

    private static final int LONGEST_KEY = 1_000;
    private static final String PROFILES =
            " Which profile is active can't be told here: give its URL with --url, and no file.";

    /**
     * @param place the file, with the line where that is known
     * @param repeated whether the file gives the key another value too
     */
    record Entry(String key, String text, String place, boolean repeated) {}

    private final Path file;
    private final Map<String, Entry> entries = new LinkedHashMap<>();
    private long characters;

    private FlatFile(Path file) {
        this.file = file;
    }

    static Map<String, Entry> read(Path file) {
        var flat = new FlatFile(file);
        if (file.toString().toLowerCase(Locale.ROOT).endsWith(".properties")) {
            flat.readProperties();
        } else if (yaml(file) instanceof MappingNode root) {
            flat.walk("", root);
        } else {
            throw new UsageException(
                    file
                            + ": Expected YAML, as in 'deadline: 10s'. A file of key=value lines needs a name that ends in .properties.");
        }
        return flat.entries;
    }

    private static Node yaml(Path file) {
        try {
            return Document.read(file, Map.of(), "settings, such as deadline: 10s")
                    .node();
        } catch (UsageException e) {
            String message = String.valueOf(e.getMessage());
            throw message.contains("second document") ? new UsageException(message + PROFILES) : e;
        }
    }

    private void readProperties() {
        String text = Document.text(file);
        if (text.lines().anyMatch(line -> line.strip().matches("[#!]---"))) {
            throw new UsageException(
                    file + ": #--- starts a second document, and the file may hold only one." + PROFILES);
        }
        try {
            new Properties() {
                @Override
                public synchronized Object put(Object key, Object value) {
                    add(key.toString(), value.toString(), file.toString());
                    return value;
                }
            }.load(new StringReader(text));
        } catch (IllegalArgumentException e) {
            throw new UsageException(
                    file + ": A backslash starts an escape that is malformed. Write \\\\ for a backslash.");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void walk(String path, Node node) {
        spend(path, node instanceof ScalarNode text ? text.getValue().length() : 1);
        if (node instanceof ScalarNode scalar) {
            add(path, scalar.getValue(), place(node));
        } else if (node instanceof MappingNode mapping) {
            for (NodeTuple tuple : mapping.getValue()) {
                if (!(tuple.getKeyNode() instanceof ScalarNode key)
                        || key.getValue().equals("<<")) {
                    throw new UsageException(place(tuple.getKeyNode())
                            + ": Merge keys (<<) and keys that aren't text are not supported.");
                }
                // Spring puts a key in brackets to keep its dots.
                String name = key.getValue().replaceFirst("^\\[(.*)]$", "$1");
                walk(path.isEmpty() ? name : path + "." + name, tuple.getValueNode());
            }
        } else if (node instanceof SequenceNode list) {
            walkList(path, list);
        }
    }

    private void walkList(String path, SequenceNode list) {
        if (list.getValue().stream().allMatch(ScalarNode.class::isInstance)) {
            List<String> items = list.getValue().stream()
                    .map(item -> ((ScalarNode) item).getValue())
                    .toList();
            spend(path, items.stream().mapToLong(item -> item.length() + 1L).sum());
            add(path, String.join(",", items), place(list));
        } else {
            for (int i = 0; i < list.getValue().size(); i++) {
                walk(path + "." + i, list.getValue().get(i));
            }
        }
    }

    private void spend(String path, long length) {
        characters += path.length() + length;
        if (characters > MOST_CHARACTERS || path.length() > LONGEST_KEY) {
            throw new UsageException(file + ": With its aliases filled in, the file passes " + MOST_CHARACTERS
                    + " characters, or a key passes " + LONGEST_KEY + ".");
        }
    }

    private void add(String key, String value, String place) {
        String text = value.strip();
        Entry earlier = entries.get(key);
        boolean repeated =
                earlier != null && (earlier.repeated() || !earlier.text().equals(text));
        entries.put(key, new Entry(key, text, place, repeated));
    }

    private String place(Node node) {
        return file + ":" + (node.getStartMark().getLine() + 1);
    }
}
