package dev.heddle.mpi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.cluster.internal.Transports;
import dev.heddle.cluster.spi.Launch;
import dev.heddle.cluster.spi.Transport;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.List;
import java.util.function.IntUnaryOperator;

/** One rank of a test's job. The arguments are what to do, and a seed. */
final class RankProgram {
  private static final Duration BRIEF = Duration.ofMillis(1500);

  private RankProgram() {}

  public static void main(String[] arguments) throws InterruptedException {
    switch (arguments[0]) {
      case "contract" -> {
        Contract.check(RankProgram::connect, Long.parseLong(arguments[1]));
        faultInHotCode(value -> 7 / value, ArithmeticException.class);
        int[][] arrays = {null, {}};
        faultInHotCode(value -> arrays[value].length, NullPointerException.class);
      }
      case "huge" -> Contract.checkHugePayload(connect());
      case "connect" -> connect().close();
      case "linger" -> linger();
      case "dawdle" -> {
        Transport transport = connectBriefly();
        transport.close();
        Thread.sleep(transport.rank() == 1 ? 3 * BRIEF.toMillis() : 0);
      }
      case "strand" -> strand();
      case "versions" -> {
        Launch launch = Launch.current();
        World world = World.join(launch, Flavour.librariesFor(launch));
        world.connect(Contract.PATIENCE, "1." + world.rank).close();
      }
      case "die" -> {
        if (connect().rank() == 1) {
          Runtime.getRuntime().halt(3);
        }
        Thread.sleep(30_000);
      }
      default -> throw new IllegalArgumentException(arguments[0]);
    }
    System.out.println("This rank passed");
  }

  private static Transport connect() {
    return Transports.connect(Contract.PATIENCE);
  }

  /** Starting JVMs may be far apart, so only the second connection is impatient. */
  private static Transport connectBriefly() {
    connect().close();
    return Transports.connect(BRIEF);
  }

  /** Rank 1 is still polling when the others exit. */
  private static void linger() throws InterruptedException {
    try (Transport transport = connect()) {
      transport.receive(Transport.ANY_RANK, 0, Arena.global().allocate(1), (_, _) -> {});
      for (int polls = 0; polls < 300 && transport.rank() == 1; polls++) {
        transport.poll();
        Thread.sleep(1);
      }
    }
  }

  /** Rank 1 meets rank 0 at exit, but never finalizes. */
  private static void strand() throws InterruptedException {
    Transport transport = connectBriefly();
    transport.close();
    if (transport.rank() == 1) {
      World.join(Launch.current(), List.of()).meetAtExit();
      Thread.sleep(Duration.ofMinutes(5));
    }
  }

  /** The JVM leaves a fault that it has never seen to the processor and its signal handler. */
  private static void faultInHotCode(IntUnaryOperator code, Class<?> expected) {
    long sum = 0;
    for (int call = 0; call < 200_000; call++) {
      sum += code.applyAsInt(1);
    }
    assertThat(sum).isEqualTo(200_000L * code.applyAsInt(1));
    assertThatThrownBy(() -> assertThat(code.applyAsInt(0)).isNegative()).isInstanceOf(expected);
  }
}
