package dev.heddle.mpi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.cluster.internal.Transports;
import dev.heddle.cluster.spi.Transport;
import java.util.function.IntUnaryOperator;

/** One rank of a test's job. The arguments are what to do, and a seed. */
final class RankProgram {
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
