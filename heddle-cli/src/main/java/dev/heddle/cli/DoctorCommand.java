package dev.heddle.cli;

import dev.heddle.cli.Finding.Status;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;

/** {@code heddle doctor}: fails only for what would keep Heddle from starting. */
@Command(name = "doctor", description = "Show what was found, what is degraded, why, and the fix.")
final class DoctorCommand extends Subcommand {
  @Override
  Report run(ProgressBar progress) {
    return report(Examination.all(job()));
  }

  static Report report(List<Finding> findings) {
    var table = new Table();
    for (Finding finding : findings) {
      table.row(finding.name(), Json.name(finding.status()), finding.detail());
      if (finding.fix() != null) {
        table.row("", "", "Fix: " + finding.fix());
      }
    }
    return new Report(
        Map.of("findings", findings.stream().map(DoctorCommand::json).toList()),
        table.toString(),
        findings.stream()
            .filter(finding -> finding.status() == Status.BROKEN)
            .map(Finding::detail)
            .findFirst()
            .orElse(null));
  }

  private static Map<String, @Nullable Object> json(Finding finding) {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("name", finding.name());
    json.put("status", finding.status());
    json.put("detail", finding.detail());
    json.put("fix", finding.fix());
    return json;
  }
}
