package dev.heddle.testkit.device;

import static dev.heddle.testkit.device.CollectiveKernels.BY_BLOCK;
import static dev.heddle.testkit.device.CollectiveKernels.CLEAR;
import static dev.heddle.testkit.device.CollectiveKernels.ERRANT;
import static dev.heddle.testkit.device.CollectiveKernels.REDUCE;
import static dev.heddle.testkit.device.CollectiveKernels.RING;
import static dev.heddle.testkit.device.DeviceRig.await;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.heddle.copy.Layout;
import dev.heddle.device.Grid;
import dev.heddle.device.Kernel;
import dev.heddle.device.internal.CollectiveLaunch;
import dev.heddle.device.internal.DeviceBuffer;
import dev.heddle.device.internal.DeviceContext;
import dev.heddle.queue.AsyncValue;
import dev.heddle.testkit.Requires;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Collective kernels mean the same on every back end, directly and through the proxy. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@SuppressWarnings("NullAway.Init") // Set by JUnit's lifecycle methods.
public abstract class CollectiveContract {
  private static final int THREADS = 5;

  /** More threads than a reduction folds at once, and no multiple of that. */
  private static final int WIDE = 100;

  private static final int NOBODY = -1;

  /** A member's arguments for {@link CollectiveKernels#ERRANT}. */
  private static final class Errand {
    int target = NOBODY;
    long count;
    int awaited = NOBODY;
    long rounds = 1;
    int idle = -1;
    int odd = -1;
  }

  /** One device, which runs several blocks at once. */
  private DeviceRig whole;

  /** Several devices, each a member. */
  private DeviceRig parts;

  private List<DeviceContext> members;
  private int last;

  /** For subclasses. */
  protected CollectiveContract() {}

  /** Opens one device or several, or skips through {@code Requires}. */
  protected abstract DeviceRig open(boolean several);

  @BeforeAll
  void openRigs() {
    whole = open(false);
    parts = open(true);
    members = parts.devices.all();
    last = members.size() - 1;
    Requires.component(whole.device.device().computeUnits() > 1, "a device with two compute units");
  }

  @AfterAll
  void closeRigs() {
    for (DeviceRig rig : new DeviceRig[] {whole, parts}) {
      if (rig != null) {
        rig.close();
      }
    }
  }

  private static Grid largest(DeviceContext device, Kernel kernel) throws Exception {
    return Grid.of(await(device.maxBlocks(kernel, THREADS)), THREADS);
  }

  private static List<DeviceBuffer> buffers(DeviceRig rig, long bytes) {
    return rig.devices.all().stream()
        .map(device -> Objects.requireNonNull(device.tryAllocate(bytes)))
        .toList();
  }

  @Test
  void theLimitsOfAGridAreKnown() throws Exception {
    int threads = await(whole.device.maxThreads(REDUCE));

    assertThat(threads).isBetween(WIDE, 1024);
    assertThat(await(whole.device.maxBlocks(REDUCE, threads + 1))).isZero();
    assertThat(await(whole.device.maxBlocks(REDUCE, WIDE))).isGreaterThan(1);
  }

  @Test
  void aGridThatIsTooLargeIsRefusedWithTheSizeThatFits() throws Exception {
    int most = largest(whole.device, ERRANT).blockCount();

    try (var team = errands(whole, true, Grid.of(most + 1, THREADS), _ -> new Errand())) {
      assertThatThrownBy(team::start).hasMessageContaining("at most " + most + " such blocks");
    }
  }

  @Test
  void theBlocksOfOneDeviceMeetAndReduce() throws Exception {
    List<Long> _ = reduce(whole, true);
  }

  @Test
  void everyThreadOfEveryMemberGetsTheSameBitsOnEitherPath() throws Exception {
    assertThat(reduce(parts, false)).isEqualTo(reduce(parts, true));
  }

  /** Checks every thread's results, and returns them. */
  private static List<Long> reduce(DeviceRig rig, boolean direct) throws Exception {
    List<DeviceContext> devices = rig.devices.all();
    Grid grid = Grid.of(await(rig.device.maxBlocks(REDUCE, WIDE)), WIDE);
    int local = grid.blockCount() * WIDE;
    int all = local * devices.size();
    int rounds = 10;
    List<DeviceBuffer> out = buffers(rig, 5L * local * Long.BYTES);
    List<DeviceBuffer> passed = buffers(rig, (long) local * Long.BYTES);
    try (var team =
        new LocalTeam(
            devices, direct, REDUCE, grid, m -> new Object[] {out.get(m), passed.get(m), rounds})) {
      assertThat(team.start().outcomes()).containsOnly("");
      assertThat(team.packets.get() == 0).as("no packet was sent").isEqualTo(direct);
    }
    long scaledSum = rig.longs(out.getFirst())[1];
    double sum = IntStream.range(0, all).mapToDouble(id -> 1.0 / (id + 3)).sum();
    assertThat(Math.scalb((double) scaledSum, -50)).isCloseTo(sum, within(1e-12));
    long total = rounds * (rounds + 1L) / 2 * (all * (all + 1L) / 2);
    List<Long> expected =
        List.of(total, scaledSum, 17L - 2L * all, all - 1001L, (long) devices.size());
    for (DeviceBuffer buffer : out) {
      assertThat(rig.longs(buffer))
          .containsExactly(
              IntStream.range(0, 5 * local).mapToLong(i -> expected.get(i % 5)).toArray());
    }
    return expected;
  }

  @ParameterizedTest(name = "direct: {0}")
  @ValueSource(booleans = {true, false})
  void aSignalFollowsItsPutAndAGetFollowsABarrier(boolean direct) throws Exception {
    Grid grid = largest(parts.device, RING);
    // Odd, and in all more than the proxy's ring holds.
    int n = 140_000 / grid.blockCount() | 1;
    int all = n * grid.blockCount();
    List<DeviceBuffer> put = buffers(parts, (long) all * Integer.BYTES);
    List<DeviceBuffer> got = buffers(parts, (long) all * Integer.BYTES);
    IntFunction<Object[]> arguments =
        m ->
            new Object[] {
              put.get(m), got.get(m), Layout.ints(all), Layout.ints(grid.blockCount()), n
            };

    try (var team = new LocalTeam(members, direct, RING, grid, arguments)) {
      assertThat(team.start().outcomes()).containsOnly("");
    }

    for (int member = 0; member <= last; member++) {
      assertThat(parts.read(put.get(member)).toArray(JAVA_INT)).isEqualTo(wordsOf(member - 1, all));
      assertThat(parts.read(got.get(member)).toArray(JAVA_INT)).isEqualTo(wordsOf(member - 2, all));
    }
  }

  private int[] wordsOf(int member, int count) {
    return IntStream.range(0, count)
        .map(i -> Math.floorMod(member, members.size()) * 1_000_000 + i)
        .toArray();
  }

  @Test
  void blocksReduceOnTheirOwnEachInItsTeam() throws Exception {
    Grid grid = largest(parts.device, BY_BLOCK);
    List<Integer> everybody = IntStream.rangeClosed(0, last).boxed().toList();
    List<DeviceBuffer> out = buffers(parts, (long) grid.blockCount() * Long.BYTES);

    try (var team = new LocalTeam(members, false, BY_BLOCK, grid, m -> new Object[] {out.get(m)})) {
      team.blockTeams =
          m ->
              IntStream.range(0, grid.blockCount())
                  .mapToObj(b -> b % 2 == 0 ? everybody : List.of(m))
                  .toList();
      assertThat(team.start().outcomes()).containsOnly("");
    }

    for (int member = 0; member <= last; member++) {
      long[] sums = parts.longs(out.get(member));
      for (int block = 0; block < sums.length; block++) {
        long together = 50L * last * (last + 1) + (long) block * (last + 1);
        assertThat(sums[block])
            .isEqualTo(THREADS * (block % 2 == 0 ? together : 100L * member + block));
      }
    }
  }

  @Test
  void blocksThatWouldShareATeamAreRefused() throws Exception {
    Object[] arguments = {whole.zeros(16)};

    try (var team =
        new LocalTeam(List.of(whole.device), true, BY_BLOCK, Grid.of(2, THREADS), _ -> arguments)) {
      assertThatThrownBy(team::start).hasMessageContaining("2 blocks, and teams for 1");
    }
  }

  @Test
  void anOrdinaryLaunchRefusesACollectiveKernelButNotItsNeighbourInTheSource() throws Exception {
    DeviceBuffer x = whole.zeros(8);
    Object[] arguments = {x};

    assertThatThrownBy(() -> await(whole.device.launch(BY_BLOCK, Grid.of(1, 1), arguments)))
        .hasMessageContaining("uses MEMBER, so it runs only in a collective task");
    assertThatThrownBy(() -> await(whole.device.runResident(BY_BLOCK, Grid.of(1, 1), arguments)))
        .hasMessageContaining("only in a collective task");
    await(whole.device.launch(CLEAR, Grid.of(1, 2), arguments));
    assertThat(whole.longs(x)).containsExactly(-1);
  }

  private static LocalTeam errands(
      DeviceRig rig, boolean direct, Grid grid, IntFunction<Errand> byMember) {
    return new LocalTeam(
        rig.devices.all(),
        direct,
        ERRANT,
        grid,
        member -> {
          Errand e = byMember.apply(member);
          return new Object[] {
            Layout.ints(4), e.target, e.count, e.awaited, e.rounds, e.idle, e.odd
          };
        });
  }

  /** Gives one member of several an errand, and the others the plain one. */
  private LocalTeam errand(int member, boolean direct, Errand errand) {
    return errands(parts, direct, Grid.of(1, THREADS), m -> m == member ? errand : new Errand());
  }

  private static List<String> outcomes(LocalTeam team) throws Exception {
    try (team) {
      return team.start().outcomes();
    }
  }

  @ParameterizedTest(name = "direct: {0}")
  @ValueSource(booleans = {true, false})
  void aMemberThatSkipsACollectiveIsNamed(boolean direct) throws Exception {
    var errand = new Errand();
    errand.rounds = 0;

    assertThat(outcomes(errand(last, direct, errand)))
        .anyMatch(
            m ->
                m.contains(
                    "TEAM_BARRIER at line 8 for member " + last + ", whose kernel had ended"));
  }

  @Test
  void membersThatCallDifferentCollectivesAreNamed() throws Exception {
    var errand = new Errand();
    errand.odd = 0;

    assertThat(outcomes(errand(last, false, errand)))
        .doesNotContain("")
        .anyMatch(
            m ->
                m.matches(
                    ".*called (TEAM_BARRIER|ALL_REDUCE_LONG\\(MAX\\)) at line [78], but member \\d called .*"));
  }

  @Test
  void aBlockThatEndsEarlyOrCallsSomethingElseIsNamed() throws Exception {
    Grid grid = Grid.of(2, THREADS);
    var errand = new Errand();
    for (errand.idle = 0; errand.idle < 2; errand.idle++) {
      assertThat(outcomes(errands(whole, true, grid, _ -> errand)).getFirst())
          .contains("for its block " + errand.idle + ", which had ended");
    }
    errand.odd = 1;
    assertThat(outcomes(errands(whole, true, grid, _ -> errand)).getFirst())
        .contains("TEAM_BARRIER at line 8 in block 0, but ALL_REDUCE_LONG(MAX) in block 1");
  }

  @Test
  void aPutIsCheckedAgainstItsBufferAndTheTeam() throws Exception {
    var errand = new Errand();
    errand.target = last;
    errand.count = 3;
    assertThat(outcomes(errand(0, true, errand))).containsOnly("");

    for (long count : new long[] {4, -1, 1L << 62}) {
      errand.count = count;
      assertThat(outcomes(errand(0, true, errand)).getFirst())
          .contains("PUT_TO at line 4 on memory that is not within a symmetric buffer");
    }
    errand.target = last + 1;
    assertThat(outcomes(errand(0, true, errand)).getFirst())
        .contains("for member " + (last + 1) + ", which does not exist");
  }

  @Test
  void aMessageThatPointsOutsideTheBuffersEndsTheKernel() throws Exception {
    var errand = new Errand();
    errand.target = last;
    errand.count = 1;
    LocalTeam team = errand(0, false, errand);
    team.inTransit =
        packet -> {
          packet.set(JAVA_LONG_UNALIGNED, 12, 0);
          return packet;
        };

    assertThat(outcomes(team))
        .anyMatch(m -> m.contains("sent a wrong message") && m.contains("offset 0"));
  }

  @Test
  void aWaitThatOutlastsThePatienceNamesWhomItWasFor() throws Exception {
    var errand = new Errand();
    errand.awaited = last;
    LocalTeam team = errands(parts, true, Grid.of(1, THREADS), _ -> errand);
    team.patience = Duration.ofMillis(50);

    assertThat(outcomes(team))
        .doesNotContain("")
        .anyMatch(
            m ->
                m.endsWith(
                    "waiting for member "
                        + last
                        + " in WAIT_FOR at line 5: a wait lasted more than 50 ms"));
  }

  @Test
  void nothingIsSentWithoutRoomAndTheWaitCanBeSeen() throws Exception {
    try (LocalTeam team = errand(0, false, new Errand())) {
      team.hasRoom = false;
      CollectiveLaunch first = team.start().launches.getFirst();
      while (!first.waitingFor().equals("member 1 in TEAM_BARRIER at line 8")) {
        Thread.sleep(1);
      }
      assertThat(team.packets).hasValue(0);

      team.hasRoom = true;
      assertThat(team.outcomes()).containsOnly("");
    }
  }

  @Test
  void anAbortEndsAKernelThatWouldGoOnForEver() throws Exception {
    var errand = new Errand();
    errand.rounds = Long.MAX_VALUE;

    try (LocalTeam team =
        errands(parts, false, largest(parts.device, ERRANT), _ -> errand).start()) {
      while (team.packets.get() < 20) {
        Thread.sleep(1);
      }
      team.launches.getFirst().abort();
      assertThat(team.outcomes()).allMatch(m -> m.contains("TEAM_BARRIER at line 8"));
    }
  }

  @Test
  void residentWorkersStepAsideAndComeBack() throws Exception {
    DeviceBuffer x = whole.zeros(8);
    await(ResidentWork.add(whole, x, 0));
    var goOn = new AtomicBoolean(true);
    AsyncValue<Long> count = ResidentWork.chain(whole, x, goOn::get);

    List<String> outcomes = new ArrayList<>();
    for (int i = 0; i < 5; i++) {
      outcomes.addAll(
          outcomes(errands(whole, true, largest(whole.device, ERRANT), _ -> new Errand())));
    }
    goOn.set(false);

    assertThat(outcomes).containsOnly("");
    long added = await(count);
    assertThat(whole.longs(x)).containsExactly(added);
  }

  @Test
  void aKernelIsLoadedOnlyOnceTheCollectiveOneHasEnded() throws Exception {
    var errand = new Errand();
    errand.awaited = 0;
    Kernel fresh = Kernel.of("fresh", "KERNEL void fresh(GLOBAL long* x) { x[0] = 5; }");
    DeviceBuffer x = whole.zeros(8);
    AsyncValue<Long> launched;

    try (LocalTeam team = errands(whole, true, Grid.of(1, THREADS), _ -> errand).start()) {
      while (team.launches.getFirst().waitingFor().isEmpty()) {
        Thread.sleep(1);
      }
      launched = whole.device.launch(fresh, Grid.of(1, 1), new Object[] {x});
      Thread.sleep(300);
      assertThat(launched.isDone()).isFalse();
    }

    await(launched);
    assertThat(whole.longs(x)).containsExactly(5);
  }
}
