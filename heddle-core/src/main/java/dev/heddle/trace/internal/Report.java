package dev.heddle.trace.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedWriter;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.Deflater;
import java.util.zip.DeflaterOutputStream;

/**
 * Fills in the report's page. The verdict is plain HTML, so it shows at once and without scripts.
 * Everything else is {@link ReportData}, deflated and in Base64, where no name can end an element.
 */
final class Report {
  private static final Pattern BLANK = Pattern.compile("<!--(\\w+)-->");

  private Report() {}

  static void write(Judgement verdict, List<Row> rows, Writer out) throws IOException {
    Wording words = Wording.of(verdict);
    String page = resource("report.html");
    int done = 0;
    for (Matcher blank = BLANK.matcher(page); blank.find(); done = blank.end()) {
      out.append(page, done, blank.start());
      out.write(
          switch (blank.group(1)) {
            case "headline" -> Names.html(words.headline());
            case "finding" -> Names.html(words.finding());
            case "advice" -> Names.html(words.advice());
            case "omissions" -> Names.html(String.join(" ", verdict.run.omissions));
            case "style" -> "<style>\n" + resource("report.css") + "</style>";
            case "data" -> data(verdict, rows);
            case "script" ->
                "<script type=\"module\">\n"
                    + (resource("model.js") + resource("timeline.js") + resource("page.js"))
                        .replaceAll("(?ms)^import .*?;$|^export ", "")
                    + "</script>";
            default -> throw new IllegalStateException("The page has a blank for " + blank.group());
          });
    }
    out.append(page, done, page.length());
  }

  private static String data(Judgement verdict, List<Row> rows) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (Deflater deflater = new Deflater(Deflater.BEST_SPEED);
        Writer json =
            new BufferedWriter(
                new OutputStreamWriter(new DeflaterOutputStream(bytes, deflater), UTF_8))) {
      new ReportData(verdict, rows, json).write();
    }
    return Base64.getEncoder().encodeToString(bytes.toByteArray());
  }

  private static String resource(String name) throws IOException {
    try (InputStream in = Objects.requireNonNull(Report.class.getResourceAsStream(name), name)) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }
}
