package dev.heddle.cluster.internal;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.SplittableRandom;

/** Spoils bytes in the ways that find unchecked lengths and ids. */
final class Damage {
  private static final int[] AWKWARD = {-1, 0, 1, 1 << 28, Integer.MAX_VALUE, Integer.MIN_VALUE};

  private Damage() {}

  static byte[] to(byte[] whole, SplittableRandom random) {
    int length = random.nextInt(8) == 0 ? random.nextInt(whole.length + 8) : whole.length;
    byte[] bytes = Arrays.copyOf(whole, length);
    ByteBuffer view = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    for (int left = random.nextInt(1, 3); left > 0 && length >= Integer.BYTES; left--) {
      if (random.nextBoolean()) {
        view.put(random.nextInt(length), (byte) random.nextInt(random.nextBoolean() ? 10 : 256));
      } else {
        view.putInt(random.nextInt(length - 3), AWKWARD[random.nextInt(AWKWARD.length)]);
      }
    }
    return bytes;
  }
}
