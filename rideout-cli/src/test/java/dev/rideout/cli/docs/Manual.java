package dev.rideout.cli.docs;

import dev.rideout.cli.Sources;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.commonmark.node.Code;
import org.commonmark.node.FencedCodeBlock;
import org.commonmark.node.Heading;
import org.commonmark.node.Image;
import org.commonmark.node.Link;
import org.commonmark.node.Node;
import org.commonmark.node.Text;
import org.commonmark.parser.IncludeSourceSpans;
import org.commonmark.parser.Parser;

/** A project's README and docs, checked against its test sources and its files. */
record Manual(Path root) {
    private static final Pattern BEGIN = Pattern.compile("// docs:begin \\S+");
    private static final Pattern ELSEWHERE = Pattern.compile("^([a-zA-Z][a-zA-Z0-9+.-]*:|//)");

    List<Path> pages() throws IOException {
        var pages = new ArrayList<>(files(root.resolve("README.md"), ".md"));
        pages.addAll(files(root.resolve("docs"), ".md"));
        return pages;
    }

    /** The places of Java blocks that equal no region of any module's tests. */
    List<String> untestedCode() throws IOException {
        Set<List<String>> regions = regions();
        var untested = new ArrayList<String>();
        for (Path page : pages()) {
            for (Node node : nodes(page)) {
                if (node instanceof FencedCodeBlock block
                        && block.getInfo().matches("(?i)java(\\s.*)?")
                        && !regions.contains(unindented(block.getLiteral().lines()))) {
                    untested.add(place(page, node));
                }
            }
        }
        return untested;
    }

    /** The relative links and images that lead to no file, or to no heading in it. */
    List<String> brokenLinks() throws IOException {
        var broken = new ArrayList<String>();
        for (Path page : pages()) {
            for (Node node : nodes(page)) {
                String to = node instanceof Link link
                        ? link.getDestination()
                        : node instanceof Image image ? image.getDestination() : null;
                if (to != null && !ELSEWHERE.matcher(to).find() && !resolves(page, to)) {
                    broken.add(place(page, node) + " " + to);
                }
            }
        }
        return broken;
    }

    private boolean resolves(Path page, String link) throws IOException {
        URI uri;
        try {
            uri = new URI(link);
        } catch (URISyntaxException e) {
            return false;
        }
        Path file = uri.getPath().isEmpty()
                ? page
                : page.resolveSibling(uri.getPath()).normalize();
        if (!file.startsWith(root) || !Files.exists(file)) {
            return false;
        }
        return uri.getFragment() == null
                || !file.toString().endsWith(".md")
                || anchors(file).contains(uri.getFragment());
    }

    /** The anchors that GitHub gives to a page's headings. */
    private static Set<String> anchors(Path page) throws IOException {
        var anchors = new HashSet<String>();
        for (Node node : nodes(page)) {
            if (node instanceof Heading) {
                String anchor = descend(node)
                        .map(n -> n instanceof Text t ? t.getLiteral() : n instanceof Code c ? c.getLiteral() : "")
                        .collect(Collectors.joining())
                        .toLowerCase(Locale.ROOT)
                        .replaceAll("[^\\p{L}\\p{N} _-]", "")
                        .replace(' ', '-');
                String unique = anchor;
                for (int repeat = 1; !anchors.add(unique); repeat++) {
                    unique = anchor + "-" + repeat;
                }
            }
        }
        return anchors;
    }

    private Set<List<String>> regions() throws IOException {
        var regions = new HashSet<List<String>>();
        for (Path source : files(root, ".java")) {
            String path = "/" + root.relativize(source);
            if (!path.contains("/src/test/") || path.contains("/target/")) {
                continue;
            }
            List<String> lines =
                    Files.readAllLines(source).stream().map(String::strip).toList();
            for (int i = 0; i < lines.size(); i++) {
                if (BEGIN.matcher(lines.get(i)).matches()) {
                    List<String> rest = lines.subList(i + 1, lines.size());
                    int end = rest.indexOf("// docs:end");
                    if (end < 0) {
                        throw new IllegalStateException(source + ":" + (i + 1) + " begins a region that never ends");
                    }
                    regions.add(unindented(rest.subList(0, end).stream()));
                }
            }
        }
        return regions;
    }

    private static List<String> unindented(Stream<String> lines) {
        return lines.map(String::strip)
                .collect(Collectors.joining("\n"))
                .strip()
                .lines()
                .toList();
    }

    private String place(Path page, Node node) {
        return root.relativize(page) + ":" + (node.getSourceSpans().get(0).getLineIndex() + 1);
    }

    private static List<Node> nodes(Path page) throws IOException {
        Parser parser = Parser.builder()
                .includeSourceSpans(IncludeSourceSpans.BLOCKS_AND_INLINES)
                .build();
        return descend(parser.parse(Files.readString(page))).toList();
    }

    private static Stream<Node> descend(Node node) {
        return Stream.concat(
                Stream.of(node),
                Stream.iterate(node.getFirstChild(), child -> child != null, Node::getNext)
                        .flatMap(Manual::descend));
    }

    private static List<Path> files(Path under, String ending) throws IOException {
        return Sources.under(under).stream()
                .filter(file -> file.toString().endsWith(ending))
                .toList();
    }
}
