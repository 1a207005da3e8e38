package dev.heddle.cli;

import dev.heddle.cli.bench.Bench;
import dev.heddle.cli.bench.Row;
import dev.heddle.cli.bench.Suite;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code heddle bench}: runs the suites on the class path and prints their rows. */
@Command(
    name = "bench",
    description = "Measure Heddle beside its peers, on the same work.",
    sortOptions = false)
final class BenchCommand extends Subcommand {
  @Parameters(
      paramLabel = "SUITE",
      description = "A suite such as cholesky, a row such as cholesky.java, or all.")
  private String selection = "";

  @Option(names = "--quick", order = 1, description = "Take fewer samples: under a minute a suite.")
  private boolean quick;

  @Option(
      names = "--threads",
      paramLabel = "N",
      order = 2,
      description = "Threads for each side. Default: ${DEFAULT-VALUE}.")
  private int threads = Math.min(2, Runtime.getRuntime().availableProcessors());

  @Mixin DeviceOption device = new DeviceOption();

  @Override
  Report run(ProgressBar progress) throws Exception {
    if (job().ranks() > 1) {
      throw wrongUsage("run bench without mpirun or srun: a suite starts the ranks that it needs");
    }
    var bench =
        new Bench(
            selection, quick, atLeastOne("--threads", threads), device.settings(), progress::show);
    List<Suite> suites =
        ServiceLoader.load(Suite.class).stream().map(ServiceLoader.Provider::get).toList();
    if (suites.isEmpty()) {
      throw new IllegalStateException("no benchmarks are installed: use ./heddle in a checkout");
    }
    for (Suite suite : suites) {
      if (bench.wants(suite.name())) {
        progress.show(suite.name());
        suite.run(bench);
      }
    }
    List<Row> rows = bench.rows();
    if (rows.isEmpty()) {
      throw wrongUsage(
          "no suite or row is named '%s'; the suites are %s"
              .formatted(
                  selection,
                  String.join(", ", suites.stream().map(Suite::name).sorted().toList())));
    }
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("threads", threads);
    json.put("quick", quick);
    json.put("rows", rows.stream().map(BenchCommand::fields).toList());
    return new Report(json, table(rows));
  }

  private static Map<String, @Nullable Object> fields(Row row) {
    Row.Comparison comparison = row.comparison();
    Map<String, @Nullable Object> fields = new LinkedHashMap<>();
    fields.put("name", row.name());
    fields.put("unit", row.unit());
    fields.put("heddle", row.heddle());
    fields.put("peer", comparison == null ? null : comparison.peer());
    fields.put("ratio", comparison == null ? null : comparison.ratio());
    fields.put("peerName", row.peerName());
    if (comparison != null) {
      fields.put("ratioRange", List.of(comparison.lowestRatio(), comparison.highestRatio()));
    }
    if (row.target() != null) {
      fields.put("target", row.target().toString());
    }
    if (!row.note().isEmpty()) {
      fields.put("note", row.note());
    }
    row.details().forEach(fields::putIfAbsent);
    return fields;
  }

  private static String table(List<Row> rows) {
    var table = new Table(1, 2, 4);
    table.row("row", "heddle", "peer", "unit", "ratio", "range", "target", "against");
    var notes = new StringBuilder();
    for (Row row : rows) {
      Row.Comparison comparison = row.comparison();
      table.row(
          row.name(),
          Units.figure(row.heddle()),
          comparison == null ? "missing" : Units.figure(comparison.peer()),
          row.unit(),
          comparison == null ? "-" : Units.figure(comparison.ratio()),
          comparison == null ? "-" : range(comparison),
          verdict(row.target(), comparison),
          row.peerName());
      if (!row.note().isEmpty()) {
        notes.append('\n').append(row.name()).append(": ").append(row.note());
      }
    }
    return table.toString() + notes;
  }

  private static String range(Row.Comparison comparison) {
    return Units.figure(comparison.lowestRatio()) + "-" + Units.figure(comparison.highestRatio());
  }

  private static String verdict(Row.@Nullable Target target, Row.@Nullable Comparison comparison) {
    if (target == null) {
      return "-";
    }
    if (comparison == null) {
      return target.toString();
    }
    return target + (target.isMetBy(comparison.ratio()) ? " met" : " missed");
  }
}
