package dev.heddle.bench.graph;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** Draws efficiency against granularity as SVG, with a panel for each pattern. */
final class EfficiencyPlot {
  private static final int PANEL_WIDTH = 340;
  private static final int PANEL_HEIGHT = 220;
  private static final int MARGIN = 60;
  private static final int LEGEND_WIDTH = 230;
  private static final int PANELS_PER_ROW = 2;
  private static final List<String> DECADES = List.of("0.1", "1", "10", "100", "1000");

  /**
   * Okabe and Ito's colours and a wine, which colour-blind readers can tell apart, by contender.
   */
  private static final Map<Contender, String> COLOURS =
      Map.of(
          Contender.ORDERED, "#d55e00",
          Contender.SPACES, "#0072b2",
          Contender.REPLAY, "#882255",
          Contender.OPENMP, "#009e73",
          Contender.STARPU, "#cc79a7",
          Contender.TBB, "#e69f00",
          Contender.COUNTERS, "#000000",
          Contender.FUTURES, "#56b4e9",
          Contender.SERIAL, "#999999");

  private final StringBuilder svg = new StringBuilder();

  private EfficiencyPlot() {}

  static String svg(List<Contest> contests) {
    var plot = new EfficiencyPlot();
    int across = PANEL_WIDTH + MARGIN;
    int down = PANEL_HEIGHT + MARGIN + 20;
    int panelsWidth = Math.min(contests.size(), PANELS_PER_ROW) * across;
    plot.add(
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' font-size='12'>",
        panelsWidth + 30 + LEGEND_WIDTH, Math.ceilDiv(contests.size(), PANELS_PER_ROW) * down);
    plot.add("<title>Efficiency against task granularity</title>");
    plot.add("<rect width='100%%' height='100%%' fill='white'/>");
    for (int i = 0; i < contests.size(); i++) {
      plot.add(
          "<g transform='translate(%d %d)'>",
          MARGIN + i % PANELS_PER_ROW * across, 30 + i / PANELS_PER_ROW * down);
      plot.axes(contests.get(i).pattern().toString());
      contests.get(i).curves().forEach(plot::curve);
      plot.add("</g>");
    }
    int y = 40;
    for (Contender contender : contests.getFirst().curves().keySet()) {
      plot.add("<path d='M%d %dh24' %s/>", panelsWidth + 24, y, stroke(contender));
      plot.text(panelsWidth + 54, y + 4, "start", contender.label());
      y += 20;
    }
    plot.add("</svg>");
    return plot.svg.toString();
  }

  private void axes(String title) {
    text(PANEL_WIDTH / 2.0, -10, "middle", title);
    for (String decade : DECADES) {
      double x = x(Double.parseDouble(decade));
      add("<path d='M%.1f 0v%d' stroke='#ddd'/>", x, PANEL_HEIGHT);
      text(x, PANEL_HEIGHT + 16, "middle", decade);
    }
    for (int percent = 0; percent <= 100; percent += 25) {
      double y = y(percent / 100.0);
      add("<path d='M0 %.1fh%d' stroke='#ddd'/>", y, PANEL_WIDTH);
      text(-6, y + 4, "end", percent + "%");
    }
    add(
        "<path d='M0 %.1fh%d' stroke='#555' stroke-dasharray='4'/>",
        y(Curve.THRESHOLD), PANEL_WIDTH);
    text(PANEL_WIDTH / 2.0, PANEL_HEIGHT + 34, "middle", "task granularity (µs)");
    add("<g transform='rotate(-90)'>");
    text(-PANEL_HEIGHT / 2.0, -44, "middle", "efficiency");
    add("</g>");
  }

  private void curve(Contender contender, Curve curve) {
    String points =
        curve.points().stream()
            .filter(point -> x(point.granularityMicros()) >= 0)
            .map(
                point ->
                    String.format(
                        Locale.ROOT,
                        "%.1f,%.1f",
                        x(point.granularityMicros()),
                        y(point.efficiency())))
            .collect(Collectors.joining(" "));
    add("<polyline points='%s' fill='none' %s/>", points, stroke(contender));
  }

  private static String stroke(Contender contender) {
    boolean ours = contender == Contender.ORDERED || contender == Contender.SPACES;
    return "stroke='" + COLOURS.get(contender) + "' stroke-width='" + (ours ? 3 : 1.5) + "'";
  }

  private static double x(double micros) {
    return (Math.log10(micros) + 1) / (DECADES.size() - 1) * PANEL_WIDTH;
  }

  private static double y(double efficiency) {
    return (1 - efficiency) * PANEL_HEIGHT;
  }

  private void text(double x, double y, String anchor, String text) {
    add("<text x='%.1f' y='%.1f' text-anchor='%s'>%s</text>", x, y, anchor, text);
  }

  @SuppressWarnings("AnnotateFormatMethod") // the annotation is not among our dependencies
  private void add(String format, Object... values) {
    svg.append(String.format(Locale.ROOT, format, values)).append('\n');
  }
}
