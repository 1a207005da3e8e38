package dev.heddle;

import static dev.heddle.graph.Use.read;
import static dev.heddle.graph.Use.update;
import static dev.heddle.graph.Use.write;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.internal.Codecs;
import dev.heddle.cluster.internal.Transports;
import dev.heddle.cluster.spi.Transport;
import dev.heddle.data.DataSpace;
import dev.heddle.graph.Graph;
import dev.heddle.graph.GraphException;
import dev.heddle.graph.TaskFailedException;
import dev.heddle.graph.TaskSpace;
import dev.heddle.machine.Place;
import dev.heddle.machine.Settings;
import dev.heddle.machine.internal.Host;
import dev.heddle.testkit.Fuzz;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/**
 * Runs a program on two ranks of this process, and damages one frame between them. The input is the
 * frame's number, an offset in it, and the bits to flip from there on.
 *
 * <p>Damage may make one good message of another, which nobody can notice, or one that waits for a
 * graph that never comes. So the answer is not checked, and a job that stands still is aborted. But
 * then it must end, and all that it throws must be of a documented type.
 */
class RanksFuzzTest extends Fuzz {
  private static final int FRAMES = 128;
  private static final Duration PATIENCE = Duration.ofMillis(150);
  private static final Settings SETTINGS =
      Settings.empty()
          .with("threads", "1")
          .with("affinity", "none")
          .with("busy-wait", "0")
          .with("device", "none");

  @Override
  protected List<byte[]> samples() {
    // These flip nothing. A frame's kind is at 16, and its message starts at 25.
    return List.of(new byte[] {3, 25, 0, 0, 0, 0, 0, 0}, new byte[] {40, 16, 0, 0, 0, 0, 0, 0});
  }

  @Override
  protected long allowedBytes(byte[] input) {
    return 32 << 20;
  }

  @Override
  protected int inputs() {
    return 12;
  }

  private static void program(Heddle heddle) throws InterruptedException {
    heddle.startTrace();
    try (Graph graph = heddle.graph()) {
      DataSpace<Integer, String> words = graph.objectSpace("words", Integer.class, String.class);
      DataSpace<Integer, String> once = graph.objectSpace("once", Integer.class, String.class);
      words.owner(Place::rank);
      once.owner(key -> Place.rank(key % 2)).once();
      graph.set(words.at(0), "warp");
      graph.set(words.at(1), "weft");
      graph.task("join").run(update(words.at(1)), read(words.at(0)), (_, _) -> {});
      graph.barrier(heddle.world(), words::at);
      TaskSpace<Integer> chain = graph.taskSpace("chain", Integer.class);
      chain.owner(key -> Place.rank(key % 2));
      chain.define(
          (key, task) ->
              task.run(
                  read(words.at(0)),
                  read(once.at(key - 1)),
                  write(once.at(key)).access(),
                  (a, b, out) -> {
                    out.set(a + b);
                    if (key == 1) {
                      chain.create(2);
                    }
                  }));
      graph.task("first").at(Place.rank(0)).run(write(once.at(0)).access(), out -> out.set("a"));
      chain.create(1);
      var _ = graph.get(once.at(2));
      graph.await();
    }
    try (Graph graph = heddle.graph()) {
      graph.task("fail", 7).at(Place.rank(1)).run(() -> Integer.parseInt("seven"));
      graph.await();
    } catch (TaskFailedException meant) {
      // It is there for the messages that it causes.
    }
    // Enough events that rank 1's part is offered rather than pushed.
    try (Graph graph = heddle.localGraph()) {
      for (int n = 0; n < 150; n++) {
        graph.task("filler").run(() -> {});
      }
      graph.await();
    }
    heddle.world().broadcast(1, MemorySegment.ofArray(new long[1])).await();
    var _ = heddle.stopTrace();
  }

  @Override
  protected boolean accepts(byte[] input) throws Exception {
    return input.length >= 2 && run(flips(input)).isEmpty();
  }

  /** Changes the frames that it wants to, and tells whether it has. */
  private interface Saboteur {
    boolean damage(byte[] frame);
  }

  private static Saboteur flips(byte[] input) {
    var left = new AtomicInteger(Byte.toUnsignedInt(input[0]) % FRAMES);
    return frame -> {
      boolean changed = false;
      if (left.getAndDecrement() == 0) {
        int offset = Byte.toUnsignedInt(input[1]) % frame.length;
        for (int at = 2; at < input.length && offset < frame.length; at++) {
          frame[offset++] ^= input[at];
          changed |= input[at] != 0;
        }
      }
      return changed;
    };
  }

  /** Returns what the ranks threw. */
  private static List<Throwable> run(Saboteur saboteur) throws Exception {
    var damaged = new CompletableFuture<Void>();
    var aborted = new CompletableFuture<Throwable>();
    Queue<Throwable> thrown = new ConcurrentLinkedQueue<>();
    List<CompletableFuture<Void>> ranks = new ArrayList<>();
    for (Transport end : Transports.inProcess(2, 0, Duration.ZERO)) {
      Transport transport = passingThrough(saboteur, damaged, end);
      Runnable rank =
          () -> {
            try (var heddle =
                LocalRuntime.start(SETTINGS, Codecs.standard(), Host.topology(), transport)) {
              var _ = aborted.thenAccept(heddle::abort);
              program(heddle);
            } catch (Throwable e) {
              thrown.add(e);
            }
          };
      ranks.add(CompletableFuture.runAsync(rank, Thread.ofPlatform().daemon()::start));
    }
    var _ =
        damaged.thenRunAsync(
            () -> aborted.complete(new ClusterException("the job stands still")),
            CompletableFuture.delayedExecutor(PATIENCE.toMillis(), TimeUnit.MILLISECONDS));
    CompletableFuture.allOf(ranks.getFirst(), ranks.getLast()).get(100, TimeUnit.SECONDS);
    thrown.forEach(RanksFuzzTest::assertDocumented);
    return List.copyOf(thrown);
  }

  private static void assertDocumented(Throwable thrown) {
    Throwable shown = thrown instanceof CompletionException ? thrown.getCause() : thrown;
    assertThat(shown).isInstanceOfAny(ClusterException.class, GraphException.class);
    for (Throwable cause = shown; cause != null; cause = cause.getCause()) {
      assertThat(cause).isNotInstanceOfAny(NullPointerException.class, Error.class);
    }
  }

  private static Transport passingThrough(
      Saboteur saboteur, CompletableFuture<Void> damaged, Transport real) {
    return (Transport)
        Proxy.newProxyInstance(
            Transport.class.getClassLoader(),
            new Class<?>[] {Transport.class},
            (_, method, arguments) -> {
              if (method.getName().equals("send") && arguments[1].equals(0)) {
                byte[] frame = ((MemorySegment) arguments[2]).toArray(JAVA_BYTE);
                if (saboteur.damage(frame)) {
                  arguments[2] = Arena.ofAuto().allocateFrom(JAVA_BYTE, frame);
                  damaged.complete(null);
                }
              }
              try {
                return method.invoke(real, arguments);
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            });
  }

  @Test
  void anOfferOfAGigabyteTakesNoMemory() throws Exception {
    assertThat(run(_ -> false)).isEmpty();
    long before = allocatedBytes();
    List<Throwable> thrown =
        run(
            frame -> {
              boolean offer = frame[16] == 2;
              if (offer) {
                // Its size comes last, little-endian.
                frame[frame.length - 5] = 0x40;
              }
              return offer;
            });
    assertThat(thrown).isNotEmpty();
    assertThat(allocatedBytes() - before).isLessThan(32 << 20);
  }
}
