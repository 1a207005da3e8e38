package dev.heddle.bench;

import dev.heddle.Heddle;
import dev.heddle.bench.LoopWork.Input;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;

/**
 * A JVM that times the {@link LoopWork}. To each line "SIDE JOB SIZE" it answers with the
 * microseconds of one call.
 */
public final class LoopDriver {
  private static final long SAMPLE_NANOS = 40_000_000;

  /** Long enough for the other side's workers to have stopped spinning. */
  private static final Duration SETTLE = Duration.ofMillis(3);

  /** More callers than this are virtual threads, as a server's would be. */
  private static final int MOST_PLATFORM_CALLERS = 8;

  private LoopDriver() {}

  /** A stream runs on its caller and the common pool, which together get as many threads. */
  static ProcessBuilder command(int threads) {
    return new ProcessBuilder(
        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "-Djava.util.concurrent.ForkJoinPool.common.parallelism=" + (threads - 1),
        "-cp",
        System.getProperty("java.class.path"),
        LoopDriver.class.getName(),
        String.valueOf(threads));
  }

  /** Answers until its input ends. The argument is the number of threads. */
  public static void main(String[] arguments) throws Exception {
    int threads = Integer.parseInt(arguments[0]);
    try (Heddle heddle = Heddle.builder().threads(threads).cluster("none").start();
        ForkJoinPool pool = new ForkJoinPool(threads)) {
      LoopWork work = new LoopWork(heddle, pool);
      Map<String, Input> inputs = new HashMap<>();
      for (String line = IO.readln(); line != null; line = IO.readln()) {
        String[] words = line.split(" ", -1);
        Input input =
            inputs.computeIfAbsent(
                words[1] + words[2], _ -> work.input(words[1], Integer.parseInt(words[2])));
        double micros =
            microsPerCall(
                words[0].equals("heddle") ? input.heddle() : input.peer(), input.callers());
        input.check().run();
        IO.println(micros);
      }
    }
  }

  private static double microsPerCall(Runnable job, int callers) throws Exception {
    Thread.sleep(SETTLE);
    long start = System.nanoTime();
    Callable<Long> caller =
        () -> {
          long count = 0;
          do {
            job.run();
            count++;
          } while (System.nanoTime() - start < SAMPLE_NANOS);
          return count;
        };
    long calls = 0;
    if (callers == 1) {
      calls = caller.call();
    } else {
      Thread.Builder kind =
          callers > MOST_PLATFORM_CALLERS ? Thread.ofVirtual() : Thread.ofPlatform();
      try (ExecutorService threads = Executors.newThreadPerTaskExecutor(kind.factory())) {
        for (Future<Long> one : threads.invokeAll(Collections.nCopies(callers, caller))) {
          calls += one.get();
        }
      }
    }
    return (System.nanoTime() - start) / 1e3 / calls;
  }
}
