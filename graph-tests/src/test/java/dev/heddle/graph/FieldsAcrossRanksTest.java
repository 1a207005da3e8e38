package dev.heddle.graph;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.heddle.Heddle;
import dev.heddle.cluster.Owners;
import dev.heddle.copy.Box;
import dev.heddle.copy.CopyPlan;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import dev.heddle.copy.Reduction;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each rank copies shuffled fields of its records into the columns of the next rank. */
@Timeout(150)
class FieldsAcrossRanksTest {
  private static final int FIELDS = 1024;
  private static final int POINTS = 24;
  private static final Layout ROWS =
      Layout.arrayOfStructs(Fields.uniform(FIELDS, JAVA_LONG), Box.of(POINTS));
  private static final Layout COLUMNS = Layout.structOfArrays(ROWS.fields(), ROWS.bounds());

  @ParameterizedTest
  @ValueSource(ints = {2, 4, 8})
  void inProcess(int ranks) {
    long seed = Seeds.seed("fields on " + ranks + " ranks");
    Settings delays =
        Settings.empty()
            .with("message-delay", "200us")
            .with("message-seed", String.valueOf(seed & 0xffff));
    Heddle.builder()
        .settings(delays)
        .device("none")
        .runOnRanks(ranks, heddle -> check(heddle, seed));
  }

  @ParameterizedTest
  @CsvSource({"OPENMPI,2", "OPENMPI,4", "OPENMPI,8", "MPICH,2", "MPICH,4", "MPICH,8"})
  void onMpi(MpiLauncher mpi, int ranks) throws Exception {
    assumeTrue(Boolean.getBoolean("heddle.test.require-all"), "slow: ./check --all runs it");
    ChildJvm job =
        mpi.run(ranks, FieldsAcrossRanksTest.class, String.valueOf(Seeds.seed("fields on MPI")));
    assertThat(job.status()).as("%s", job).isZero();
    assertThat(job.output()).contains("checked " + ranks + " ranks");
  }

  /** Runs one rank of an MPI job. */
  public static void main(String[] arguments) {
    try (Heddle heddle = Heddle.builder().device("none").start()) {
      System.out.println("checked " + check(heddle, Long.parseLong(arguments[0])) + " ranks");
    }
  }

  private static int check(Heddle heddle, long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    check(heddle, random, FIELDS, ROWS.bounds(), false);
    check(heddle, random, random.nextInt(100, FIELDS / 2), ROWS.bounds(), false);
    check(heddle, random, random.nextInt(1, FIELDS), Box.range(3, random.nextInt(4, 12)), true);
    return heddle.ranks();
  }

  private static void check(
      Heddle heddle, SplittableRandom random, int count, Box box, boolean sums) {
    int ranks = heddle.ranks();
    int[] from = random.ints(count, 0, FIELDS).toArray();
    int[] to = random.ints(0, FIELDS).distinct().limit(count).toArray();
    var builder = CopyPlan.builder(ROWS, COLUMNS).box(box).fields(from, to);
    CopyPlan plan = (sums ? builder.reduce(Reduction.SUM) : builder).build();
    try (Graph graph = heddle.graph()) {
      var rows = graph.dataSpace("rows", Integer.class, _ -> ROWS).owner(Owners.cyclic(ranks));
      var columns =
          graph.dataSpace("columns", Integer.class, _ -> COLUMNS).owner(Owners.cyclic(ranks));
      for (int rank = 0; rank < ranks; rank++) {
        graph.set(rows.at(rank), MemorySegment.ofArray(words(rank)));
        graph.set(columns.at(rank), MemorySegment.ofArray(words(-1)));
      }
      graph.await();
      long before = heddle.statistics().sentBytes();
      for (int rank = 0; rank < ranks; rank++) {
        graph.copy(rows.at(rank), columns.at((rank + 1) % ranks), plan);
      }
      graph.await();
      assertThat(heddle.statistics().sentBytes() - before)
          .as("bytes sent")
          .isEqualTo(plan.byteCount());
      for (int rank = 0; rank < ranks; rank++) {
        long[] source = words(rank);
        long[] expected = words(-1);
        for (int pair = 0; pair < count; pair++) {
          for (int point = (int) box.lower(0); point < box.upper(0); point++) {
            int at = to[pair] * POINTS + point;
            expected[at] = source[point * FIELDS + from[pair]] + (sums ? expected[at] : 0);
          }
        }
        assertThat(
                graph.get(columns.at((rank + 1) % ranks)).mismatch(MemorySegment.ofArray(expected)))
            .as("the first wrong byte from rank %d", rank)
            .isEqualTo(-1);
      }
    }
  }

  private static long[] words(long rank) {
    return IntStream.range(0, FIELDS * POINTS).mapToLong(word -> (rank << 32) + word).toArray();
  }
}
