package dev.heddle.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/**
 * A test that a parser gives every input a result or a clear error, in bounded time and memory.
 *
 * <p>Ordinarily it feeds the parser {@link Damage}d samples for a moment. With the property {@code
 * heddle.test.fuzz-seconds}, that lasts as long, up to 30 s, and Jazzer also searches for that
 * long, guided by coverage:
 *
 * <pre>
 * mvn test -pl heddle-linalg -am -Dtest='*FuzzTest' -Dsurefire.failIfNoSpecifiedTests=false -Dheddle.test.fuzz-seconds=60
 * </pre>
 *
 * An input that fails is left in the module's {@code target/fuzz}.
 */
public abstract class Fuzz {
  private static final String SECONDS = "heddle.test.fuzz-seconds";
  private static final String SANITIZERS = "com.code_intelligence.jazzer.sanitizers.";
  private static final int LONGEST_MESSAGE = 1000;
  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

  /** Of the thread's own processor time, which a busy machine does not stretch. */
  private static final Duration MOST_TIME = Duration.ofSeconds(5);

  /** Returns good inputs, which between them use every feature. */
  protected abstract List<byte[]> samples() throws Exception;

  /** Returns whether the parser takes an input, and throws if its result or error is wrong. */
  protected abstract boolean accepts(byte[] input) throws Exception;

  /** Returns how much all threads together may allocate during {@link #accepts}, garbage too. */
  protected abstract long allowedBytes(byte[] input);

  /** Returns how many inputs an ordinary run tries: about half a second's worth. */
  protected int inputs() {
    return 2000;
  }

  /** Asserts that a message is one short line of plain text, with all the given words. */
  protected static void assertClear(@Nullable String message, String... words) {
    assertThat(message).isNotBlank().hasSizeLessThan(LONGEST_MESSAGE);
    assertThat(message).doesNotContainPattern("\\p{Cc}");
    for (String word : words) {
      assertThat(message).contains(word);
    }
  }

  /** Returns what all threads have allocated so far. */
  protected static long allocatedBytes() {
    return THREADS.getTotalThreadAllocatedBytes();
  }

  /** Like {@link #accepts}, and fails if that exceeds the bounds. */
  protected final boolean feed(byte[] input) throws Exception {
    // The first attempt may load classes.
    for (int attempt = 1; ; attempt++) {
      long bytes = allocatedBytes();
      long nanos = THREADS.getCurrentThreadCpuTime();
      boolean accepted = accepts(input);
      nanos = THREADS.getCurrentThreadCpuTime() - nanos;
      bytes = allocatedBytes() - bytes;
      if (bytes <= allowedBytes(input) && nanos <= MOST_TIME.toNanos()) {
        return accepted;
      }
      if (attempt == 2) {
        throw new AssertionError(
            "An input of %,d bytes took %,d ms, and allocated %,d of the %,d bytes allowed"
                .formatted(input.length, nanos / 1_000_000, bytes, allowedBytes(input)));
      }
    }
  }

  private List<byte[]> acceptedSamples() throws Exception {
    List<byte[]> samples = samples();
    for (int n = 0; n < samples.size(); n++) {
      assertThat(accepts(samples.get(n))).as("sample %d is accepted", n).isTrue();
    }
    return samples;
  }

  @Test
  final void damagedSamplesGiveAResultOrAClearError() throws Exception {
    SplittableRandom random = Seeds.random(getClass().getSimpleName());
    List<byte[]> samples = acceptedSamples();
    int refused = 0;
    int tried = 0;
    long end = System.nanoTime() + Math.min(Long.getLong(SECONDS, 0), 30) * 1_000_000_000;
    for (; tried < inputs() || System.nanoTime() - end < 0; tried++) {
      byte[] input = Damage.to(samples.get(random.nextInt(samples.size())), random);
      try {
        refused += feed(input) ? 0 : 1;
      } catch (Exception | Error e) {
        throw new AssertionError("Fails on " + Files.write(folder().resolve("failed"), input), e);
      }
    }
    System.out.printf("%s: refused %d of %d%n", getClass().getSimpleName(), refused, tried);
    assertThat(refused).as("inputs refused").isPositive();
  }

  @Test
  @EnabledIfSystemProperty(named = SECONDS, matches = "\\d+")
  @Timeout(value = 1, unit = TimeUnit.DAYS)
  final void jazzerFindsNoFault() throws Exception {
    int seconds = Integer.getInteger(SECONDS);
    Path corpus = Files.createDirectories(folder().resolve("corpus"));
    List<byte[]> samples = samples();
    for (int n = 0; n < samples.size(); n++) {
      Files.write(corpus.resolve("sample-" + n), samples.get(n));
    }
    ChildJvm run =
        ChildJvm.run(
            Duration.ofSeconds(seconds).plusMinutes(5),
            List.of(
                "--enable-native-access=ALL-UNNAMED", "-Xmx1g", "-XX:-OmitStackTraceInFastThrow"),
            Class.forName(
                "com.code_intelligence.jazzer.Jazzer", false, getClass().getClassLoader()),
            "--target_class=" + Target.class.getName(),
            "--target_args=" + getClass().getName(),
            "--instrumentation_includes=dev.heddle.**",
            "--custom_hook_includes=dev.heddle.**",
            // These allocate for each match of a regular expression, which would count as ours.
            "--disabled_hooks=" + SANITIZERS + "RegexRoadblocks:" + SANITIZERS + "RegexInjection",
            "--reproducer_path=" + folder(),
            "-artifact_prefix=" + folder() + "/",
            "-max_total_time=" + seconds,
            "-seed=" + (Seeds.seed(getClass().getSimpleName()) >>> 33),
            "-timeout=120",
            "-rss_limit_mb=0",
            corpus.toString());
    List<String> lines =
        run.output().lines().filter(line -> !line.matches("(#\\d|INFO: |\").*")).toList();
    assertThat(run.status()).as(String.join("\n", lines)).isZero();
    assertThat(lines.getLast()).matches("Done \\d+ runs.*");
    System.out.println(getClass().getSimpleName() + ": " + lines.getLast());
  }

  /** Returns this test's own folder, which lasts until the next clean build. */
  protected final Path folder() throws Exception {
    return Files.createDirectories(Path.of("target", "fuzz", getClass().getSimpleName()));
  }

  /** What Jazzer calls, in a JVM of its own. */
  public static final class Target {
    private static @Nullable Fuzz test;

    private Target() {}

    /** Takes the name of the test's class. */
    public static void fuzzerInitialize(String[] arguments) throws Exception {
      var constructor = Class.forName(arguments[0]).getDeclaredConstructor();
      constructor.setAccessible(true);
      test = (Fuzz) constructor.newInstance();
      test.acceptedSamples();
    }

    /** Tries an input. */
    public static void fuzzerTestOneInput(byte[] input) throws Exception {
      Objects.requireNonNull(test).feed(input);
    }
  }
}
