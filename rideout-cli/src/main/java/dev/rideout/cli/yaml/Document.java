package dev.rideout.cli.yaml;

import dev.rideout.cli.command.UsageException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringWriter;
import java.nio.charset.CharacterCodingException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.composer.Composer;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.parser.ParserImpl;
import org.yaml.snakeyaml.reader.StreamReader;
import org.yaml.snakeyaml.reader.UnicodeReader;
import org.yaml.snakeyaml.resolver.Resolver;

/** Reads a YAML file into a tree in which every scalar is text. No error quotes the file, which holds secrets. */
public final class Document {
    private static final int MOST_KIB = 256;
    private static final int DEEPEST = 10;
    private static final int MOST_ALIASES = 100;

    static final String QUOTE_IT = "Put a value in single quotes if it starts with a symbol or holds ': '.";

    private static final Pattern PASTED_FENCE = Pattern.compile("```\\w*\\s*");
    private static final Pattern ODD_SPACE = Pattern.compile("^ *(?:[\\w.-]+:|-)?[\\p{Z}&&[^ ]]");

    /** What to say for a part of the parser's message. The first match wins. */
    private static final List<Map.Entry<String, String>> CAUSES = List.of(
            Map.entry("(TAB)", "YAML allows no tab here: use spaces."),
            Map.entry("Nesting Depth", "Nested more than " + DEEPEST + " deep."),
            Map.entry("Number of aliases", "More than " + MOST_ALIASES + " aliases of lists and mappings."),
            Map.entry("another document", "A second document starts here, and the file may hold only one."),
            Map.entry("undefined alias", "An alias (*) has no anchor. " + QUOTE_IT),
            Map.entry("escape", "A backslash in double quotes starts an escape: use single quotes."),
            Map.entry("found unexpected", "A quote is never closed."),
            Map.entry("expected ','", "A comma or a closing bracket is missing. Inside { } and [ ], quote \"${VAR}\"."),
            Map.entry("expected ':'", "A key needs a colon and a space after it."),
            Map.entry("mapping values", "A key can't stand here: check the indentation. " + QUOTE_IT),
            Map.entry("<block end>", "The indentation doesn't match the lines above, or text follows a quote."));

    private Document() {}

    /** Reads a file. If it is empty, the error says that it {@code needs} something. */
    public static Value read(Path file, Map<String, String> environment, String needs) {
        var options = new LoaderOptions();
        options.setNestingDepthLimit(DEEPEST);
        options.setMaxAliasesForCollections(MOST_ALIASES);
        String text = text(file);
        var reader = new StreamReader(text);
        Node root;
        try {
            root = new Composer(new ParserImpl(reader, options), new AsTyped(), options).getSingleNode();
        } catch (MarkedYAMLException e) {
            refuseLine(
                    file, text, PASTED_FENCE.asMatchPredicate(), "Remove this Markdown fence: it is no part of YAML.");
            refuseLine(
                    file,
                    text,
                    ODD_SPACE.asPredicate(),
                    "An invisible character, such as a no-break space, stands for a space.");
            Mark start = e.getContextMark();
            Mark mark = e.getProblemMark() == null ? reader.getMark() : e.getProblemMark();
            String since = start == null || start.getLine() == mark.getLine()
                    ? ""
                    : ", in what starts on line " + (start.getLine() + 1);
            throw malformed(file, mark, since, e.getProblem());
        } catch (YAMLException e) {
            throw malformed(file, reader.getMark(), "", e.getMessage());
        } catch (NumberFormatException escapeOutOfRange) {
            throw malformed(file, reader.getMark(), "", "escape");
        }
        if (root == null) {
            throw new UsageException(file + ":1: The file is empty. It needs " + needs + ".");
        }
        return new Value(
                file, new Variables(environment), "", root.getStartMark().getLine() + 1, root);
    }

    /** The text of a settings file in any format, within the same limits. */
    public static String text(Path file) {
        var text = new StringWriter();
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(MOST_KIB * 1024 + 1);
            if (bytes.length > MOST_KIB * 1024) {
                throw new UsageException(file + ": The file is larger than " + MOST_KIB + " KiB.");
            }
            new UnicodeReader(new ByteArrayInputStream(bytes)).transferTo(text);
        } catch (NoSuchFileException e) {
            throw new UsageException(file + ": No such file.");
        } catch (AccessDeniedException e) {
            throw new UsageException(file + ": No permission to read the file.");
        } catch (CharacterCodingException e) {
            throw new UsageException(file + ": The file is not UTF-8 text. Save it as UTF-8.");
        } catch (IOException e) {
            throw new UsageException(file + ": Cannot read the file", e);
        }
        // The parser refuses these too, but can't tell the line.
        refuseLine(
                file,
                text.toString(),
                line -> !StreamReader.isPrintable(line),
                "The line holds a control character. Save the file as UTF-8 text.");
        return text.toString();
    }

    private static void refuseLine(Path file, String text, Predicate<String> bad, String complaint) {
        List<String> lines = text.lines().toList();
        for (int i = 0; i < lines.size(); i++) {
            if (bad.test(lines.get(i))) {
                throw new UsageException(file + ":" + (i + 1) + ": " + complaint);
            }
        }
    }

    private static UsageException malformed(Path file, Mark mark, String since, @Nullable String problem) {
        String cause = CAUSES.stream()
                .filter(known -> problem != null && problem.contains(known.getKey()))
                .map(Map.Entry::getValue)
                .findFirst()
                .orElse(QUOTE_IT);
        return new UsageException(file + ":" + (mark.getLine() + 1) + ": Bad YAML at column " + (mark.getColumn() + 1)
                + since + ". " + cause);
    }

    /** Takes nothing for a number, a truth value or null. */
    private static final class AsTyped extends Resolver {
        @Override
        protected void addImplicitResolvers() {}
    }
}
