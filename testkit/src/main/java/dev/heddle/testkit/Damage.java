package dev.heddle.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** Spoils text or binary data in the ways that find unchecked lengths, ids and repetitions. */
public final class Damage {
  /** At this length, a quadratic step takes longer than {@link Fuzz} allows. */
  static final int MOST_BYTES = 1 << 17;

  private static final int[] INTS = {-1, 0, 1, 1 << 28, Integer.MAX_VALUE, Integer.MIN_VALUE};
  private static final byte[][] WORDS =
      Stream.of(
              "0",
              "-1",
              "9999",
              "1048575",
              "2000000000",
              "9223372036854775807",
              "1e308",
              "nan",
              " ",
              "\n",
              "\r",
              "\0",
              "\\",
              "\"",
              "#",
              "%",
              ",",
              "-",
              "/",
              "..",
              "\u0085",
              "\u2028")
          .map(word -> word.getBytes(UTF_8))
          .toArray(byte[][]::new);

  private Damage() {}

  /** Returns a copy with one to three faults. */
  public static byte[] to(byte[] whole, SplittableRandom random) {
    byte[] bytes = whole;
    for (int left = random.nextInt(1, 4); left > 0; left--) {
      bytes = once(bytes, random);
    }
    return bytes;
  }

  private static byte[] once(byte[] bytes, SplittableRandom random) {
    int from = random.nextInt(bytes.length + 1);
    int to = Math.min(bytes.length, from + 1 + random.nextInt(random.nextBoolean() ? 2 : 32));
    byte[] word = WORDS[random.nextInt(WORDS.length)];
    ByteBuffer number =
        ByteBuffer.allocate(Integer.BYTES)
            .order(random.nextBoolean() ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN);
    return switch (random.nextInt(12)) {
      case 0 -> Arrays.copyOf(bytes, from);
      case 1 -> replace(bytes, from, to, new byte[0]);
      case 2 -> replace(bytes, from, from, word);
      case 3, 4 -> replace(bytes, from, to, word);
      case 5 -> replace(bytes, from, from, repeat(Arrays.copyOfRange(bytes, from, to), random));
      case 6, 7 -> overwrite(bytes, from, number.putInt(INTS[random.nextInt(INTS.length)]).array());
      case 8 -> overwrite(bytes, from, (byte) random.nextInt(10));
      case 9 -> overwrite(bytes, from, (byte) random.nextInt('0', '9' + 1));
      default -> overwrite(bytes, from, (byte) random.nextInt(256));
    };
  }

  private static byte[] repeat(byte[] piece, SplittableRandom random) {
    int times = random.nextInt(32) == 0 ? MOST_BYTES / Math.max(1, piece.length) : 1;
    byte[] all = new byte[times * piece.length];
    for (int at = 0; at < all.length; at++) {
      all[at] = piece[at % piece.length];
    }
    return all;
  }

  private static byte[] overwrite(byte[] bytes, int at, byte... with) {
    return replace(bytes, at, Math.min(bytes.length, at + with.length), with);
  }

  private static byte[] replace(byte[] bytes, int from, int to, byte[] with) {
    return ByteBuffer.allocate(bytes.length - (to - from) + with.length)
        .put(bytes, 0, from)
        .put(with)
        .put(bytes, to, bytes.length - to)
        .array();
  }
}
