package dev.rideout.cli.docs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ManualTest {
    private static final Manual PROJECT =
            new Manual(Path.of("").toAbsolutePath().getParent());

    @TempDir
    Path root;

    @Test
    void everyJavaBlockInTheManualIsARegionOfATest() throws IOException {
        assertThat(PROJECT.pages()).contains(PROJECT.root().resolve("docs/cli.md"));
        assertThat(PROJECT.untestedCode())
                .as("Java blocks that equal no docs:begin region of a test")
                .isEmpty();
    }

    @Test
    void everyRelativeLinkInTheManualResolves() throws IOException {
        assertThat(PROJECT.brokenLinks()).isEmpty();
    }

    @Test
    void onlyAWholeRegionOfTestSourceCoversABlock() throws IOException {
        write("a/src/test/java/ATest.java", "  // docs:begin a\n    one();\n    two();\n  // docs:end\n");
        write("a/src/main/java/A.java", "// docs:begin b\nthree();\n// docs:end\n");
        write("README.md", "```java\none();\n  two();\n```\n```java\none();\n```\n```sql\nfour\n```\n");
        write("docs/deep/b.md", "- item\n\n  ```java\n  three();\n  ```\n");

        assertThat(new Manual(root).untestedCode()).containsExactly("README.md:5", "docs/deep/b.md:3");
    }

    @Test
    void aRegionMustEnd() throws IOException {
        write("a/src/test/java/ATest.java", "// docs:begin a\none();\n");

        assertThatIllegalStateException().isThrownBy(new Manual(root)::untestedCode);
    }

    @Test
    void aLinkNeedsItsFileAndItsHeading() throws IOException {
        write("docs/a.md", "# The `--url` drill\n## Twice\n## Twice\n[up](../README.md) [here](#twice-1)\n");
        write("README.md", """
                [a](docs/a.md#the---url-drill) [b](https://example.org/x) `[c](code.md)`
                | [d](docs/gone.md) | [e](docs/a.md#gone) |
                ![f](gone.png) [g](..)
                """);

        assertThat(new Manual(root).brokenLinks())
                .containsExactly(
                        "README.md:2 docs/gone.md",
                        "README.md:2 docs/a.md#gone",
                        "README.md:3 gone.png",
                        "README.md:3 ..");
    }

    private void write(String name, String text) throws IOException {
        Path file = root.resolve(name);
        Files.createDirectories(file.getParent());
        Files.writeString(file, text);
    }
}
