package dev.heddle.device.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.device.spi.Allocation;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Packets from another rank, which no kernel of this version would cause. */
class ProxyTest {
  private record HostMemory(MemorySegment host) implements Allocation.Shared {
    @Override
    public long address() {
      return host.address();
    }

    @Override
    public void close() {}
  }

  private final Window.Shape shape =
      new Window.Shape(2, 1, List.of(16L, 128L), List.of(List.of(0, 1)));
  private final HostMemory memory = new HostMemory(Arena.ofAuto().allocate(shape.bytes(), 64));
  private final Proxy proxy =
      new Proxy(new Window(new Window.Backing(memory, memory, 0), shape), 2);

  /** Returns a packet of one item, whose data is all ones. */
  private MemorySegment packet(int kind, long fromFirstBuffer, int length, int dataBytes) {
    ByteBuffer bytes = ByteBuffer.allocate(20 + dataBytes).order(ByteOrder.nativeOrder());
    bytes.putInt(kind).putInt(length).putInt(0).putLong(shape.bufferAt(0) + fromFirstBuffer);
    MemorySegment packet = MemorySegment.ofArray(bytes.array());
    packet.asSlice(20).fill((byte) 1);
    return packet;
  }

  private long bytesWritten() {
    long count = 0;
    for (byte each : memory.host.toArray(JAVA_BYTE)) {
      count += each;
    }
    return count;
  }

  @Test
  void aPutMayFillItsBuffer() {
    assertThat(proxy.receive(1, packet(1, 0, 16, 16))).isNull();
    assertThat(bytesWritten()).isEqualTo(16);
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      textBlock =
          """
          a put past the end,           1,                   1,   16,   16
          a put into the ring,          1,                  -8,    8,    8
          a put between the buffers,    1,                  64,    8,    8
          a put whose end overflows,    1, 9223372036854000000, 8192, 8192
          a negative length,            1,                   0,   -4,    0
          less data than announced,     1,                   0,   16,    8
          a signal without a word,      2,                   0,    0,    0
          a get past the end,           3,                   8,   16,    0
          an answer to no question,     4,                   0,    8,    8
          an unknown kind,              9,                   0,    8,    8
          """)
  void aWrongItemIsRefusedAndWritesNothing(
      String what, int kind, long offset, int length, int data) {
    assertThatThrownBy(() -> proxy.receive(1, packet(kind, offset, length, data)))
        .as(what)
        .isInstanceOfAny(IllegalArgumentException.class, IndexOutOfBoundsException.class);
    assertThat(bytesWritten()).isZero();
  }
}
