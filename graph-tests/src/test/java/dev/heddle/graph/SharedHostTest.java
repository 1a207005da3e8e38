package dev.heddle.graph;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.heddle.Heddle;
import dev.heddle.cluster.Owners;
import dev.heddle.copy.Layout;
import dev.heddle.machine.ThreadBinding;
import dev.heddle.machine.Topology;
import dev.heddle.testkit.ChildJvm;
import dev.heddle.testkit.MpiLauncher;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SharedHostTest {
  @ParameterizedTest
  @EnumSource
  void twoRanksTakeDisjointCpusAndTalkWhileEveryWorkerIsBusy(MpiLauncher mpi) throws Exception {
    assumeTrue(Boolean.getBoolean("heddle.test.require-all"), "slow: ./check --all runs it");
    assumeTrue(Topology.detect().allowedCpus().size() > 1, "one CPU cannot be divided");
    ChildJvm job = mpi.run(2, SharedHostTest.class);
    assertThat(job.status()).as("%s", job).isZero();
    assertThat(job.output()).contains("checked on 2 ranks");
  }

  /** Runs one rank of an MPI job. */
  public static void main(String[] arguments) throws InterruptedException {
    List<Integer> allowed = ThreadBinding.currentCpus();
    try (Heddle heddle = Heddle.builder().device("none").start()) {
      checkCpus(heddle, allowed);
      checkProgress(heddle);
      System.out.println("checked on " + heddle.ranks() + " ranks");
    }
    assertThat(ThreadBinding.currentCpus()).isEqualTo(allowed);
  }

  private static void checkCpus(Heddle heddle, List<Integer> allowed) {
    Set<Integer> own = ConcurrentHashMap.newKeySet();
    own.addAll(ThreadBinding.currentCpus());
    heddle.parallelFor(0, 100, _ -> own.addAll(ThreadBinding.currentCpus()));
    try (Graph graph = heddle.graph()) {
      var cpus = graph.objectSpace("cpus", Integer.class, Integer[].class).owner(Owners.cyclic(2));
      graph.set(cpus.at(0), own.toArray(Integer[]::new));
      graph.set(cpus.at(1), own.toArray(Integer[]::new));
      var both =
          Arrays.stream(new Integer[][] {graph.get(cpus.at(0)), graph.get(cpus.at(1))})
              .flatMap(Arrays::stream);
      assertThat(both).containsExactlyInAnyOrderElementsOf(allowed);
    }
  }

  /** Rank 1's workers are all held until a large parcel has gone from it to rank 0 and back. */
  private static void checkProgress(Heddle heddle) throws InterruptedException {
    long[] sent = new long[1 << 16];
    Arrays.setAll(sent, word -> word);
    CountDownLatch busy = new CountDownLatch(heddle.rank() == 1 ? heddle.workers() : 0);
    CountDownLatch answered = new CountDownLatch(1);
    try (Graph graph = heddle.graph();
        Graph hogs = heddle.localGraph()) {
      var data =
          graph
              .dataSpace("data", Integer.class, _ -> Layout.bytes(8L * sent.length))
              .owner(Owners.cyclic(2));
      graph.set(data.at(1), MemorySegment.ofArray(sent));
      graph.await();
      for (long hog = busy.getCount(); hog > 0; hog--) {
        hogs.task("hog")
            .run(
                () -> {
                  busy.countDown();
                  answered.await();
                });
      }
      busy.await();
      graph
          .task("echo")
          .run(Use.read(data.at(1)), Use.write(data.at(0)), (in, out) -> out.copyFrom(in));
      assertThat(graph.get(data.at(0)).toArray(JAVA_LONG)).isEqualTo(sent);
      answered.countDown();
      hogs.await();
      graph.await();
    }
  }
}
