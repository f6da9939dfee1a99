package dev.rideout.simulator.report;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** A report, in the forms that tests look at. */
final class Reports {
    private Reports() {}

    static JsonNode json(Path... journals) throws IOException {
        return new ObjectMapper().readTree(OutageReport.read(List.of(journals)).toJson());
    }

    static String text(Path... journals) throws IOException {
        var text = new StringBuilder();
        OutageReport.read(List.of(journals)).writeOn(new Sheet() {
            @Override
            public void heading(String line) {
                paragraph(line);
            }

            @Override
            public void subheading(String line) {
                paragraph(line);
            }

            @Override
            public void paragraph(String line) {
                text.append(line).append('\n');
            }

            @Override
            public void note(String line) {
                paragraph(line);
            }

            @Override
            public void code(String lines) {
                paragraph(lines);
            }

            @Override
            public void table(List<String> header, List<List<String>> rows) {
                rows.forEach(row -> paragraph(String.join(" | ", row)));
            }
        });
        return text.toString();
    }

    /** A line as no writer of today would time or word it. */
    static String line(long millis, String process, String dependency, String event, String more) {
        return "{\"v\":1,\"at\":\"" + Service.ORIGIN.plusMillis(millis) + "\",\"process\":\"" + process
                + "\",\"dependency\":\"" + dependency + "\",\"event\":\"" + event + "\"" + more + "}\n";
    }

    static String move(long millis, String process, String dependency, String from, String to) {
        return line(millis, process, dependency, "state-changed", ",\"from\":\"" + from + "\",\"to\":\"" + to + "\"");
    }
}
