package dev.heddle.cli.ranks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.cluster.internal.Transports;
import dev.heddle.testkit.Seeds;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

class JobTest {
  private static final int RANKS = 4;
  private static final Ending ECHO = new Ending(1, "", "a rank has left", true);

  private final Queue<Ending> printed = new ConcurrentLinkedQueue<>();

  /** Returns each rank's exit status. */
  private List<Integer> run(Function<Job, Ending> command) {
    List<CompletableFuture<Integer>> ranks =
        Transports.inProcess(RANKS, Seeds.seed("JobTest"), Duration.ofMillis(2)).stream()
            .map(
                transport ->
                    CompletableFuture.supplyAsync(
                        () -> {
                          Job job = Job.over(transport);
                          return job.run(() -> command.apply(job), printed::add);
                        },
                        Thread.ofPlatform().daemon()::start))
            .toList();
    return ranks.stream().map(CompletableFuture::join).toList();
  }

  private static Ending failure(String complaint) {
    return new Ending(1, "", complaint, false);
  }

  private static String agree(Job job, String opinion) {
    try {
      return job.agree(opinion, opinions -> String.join(",", opinions));
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  @Test
  void allRanksHearEachDecisionAndOnlyTheFirstPrints() {
    Queue<String> heard = new ConcurrentLinkedQueue<>();
    List<Integer> statuses =
        run(
            job -> {
              heard.add(agree(job, "ä" + job.rank()) + " " + agree(job, "b" + job.rank()));
              return new Ending(0, "result of " + job.rank(), "", false);
            });
    assertThat(heard).hasSize(RANKS).containsOnly("ä0,ä1,ä2,ä3 b0,b1,b2,b3");
    assertThat(printed).containsExactly(new Ending(0, "result of 0", "", false));
    assertThat(statuses).containsOnly(0);
  }

  @Test
  void theCauseIsPrintedRatherThanItsEchoes() {
    assertThat(run(job -> job.rank() == 2 ? failure("disk full") : ECHO)).containsOnly(1);
    assertThat(printed).containsExactly(failure("rank 2: disk full"));
  }

  @Test
  void aFailureEndsTheJobThoughTheOtherRanksWaitForGood() {
    var released = new CompletableFuture<Ending>();
    try {
      assertThat(run(job -> job.rank() == 3 ? failure("no memory") : released.join()))
          .containsOnly(1);
    } finally {
      released.complete(ECHO);
    }
    assertThat(printed).containsExactly(failure("rank 3: no memory"));
  }
}
