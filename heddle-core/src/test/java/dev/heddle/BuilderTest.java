package dev.heddle;

import static dev.heddle.graph.Use.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.heddle.cluster.Codec;
import dev.heddle.cluster.Owners;
import dev.heddle.graph.Graph;
import dev.heddle.machine.Affinity;
import dev.heddle.machine.Settings;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.math.BigInteger;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class BuilderTest {
  private static final Codec<BigInteger> DECIMAL =
      new Codec<>() {
        @Override
        public void write(BigInteger value, DataOutput out) throws IOException {
          out.writeUTF(value.toString());
        }

        @Override
        public BigInteger read(DataInput in) throws IOException {
          return new BigInteger(in.readUTF());
        }
      };

  private final Heddle.Builder builder = Heddle.builder().settings(Settings.empty()).threads(1);

  @Test
  void aCodecCarriesKeysAndObjectsBetweenRanks() {
    List<BigInteger> got =
        builder.codec(BigInteger.class, DECIMAL).runOnRanks(2, BuilderTest::powerOnRankOne);

    assertThat(got).containsExactly(BigInteger.TEN.pow(31), BigInteger.TEN.pow(31));
  }

  private static BigInteger powerOnRankOne(Heddle heddle) {
    try (Graph graph = heddle.graph()) {
      var powers =
          graph.<BigInteger, BigInteger>objectSpace("p", BigInteger.class, BigInteger.class);
      var power =
          powers.owner(Owners.cyclic(2, BigInteger::longValue)).once().at(BigInteger.valueOf(31));
      graph
          .task("power")
          .run(write(power).access(), out -> out.set(BigInteger.TEN.pow(30 + heddle.rank())));
      return graph.get(power);
    }
  }

  @Test
  void anOptionReplacesItsSetting() {
    builder.settings(Settings.empty().with("affinity", "tight"));
    assertThatIllegalArgumentException().isThrownBy(builder::start).withMessageContaining("tight");

    try (Heddle heddle = builder.affinity(Affinity.NONE).memoryLimit(1 << 20).start()) {
      assertThat(heddle.memoryLimitBytes()).isEqualTo(1 << 20);
    }
  }
}
