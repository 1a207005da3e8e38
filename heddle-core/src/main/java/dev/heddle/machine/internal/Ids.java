package dev.heddle.machine.internal;

import java.util.BitSet;
import java.util.Collection;
import java.util.List;
import java.util.StringJoiner;

/** Sets of CPU or node numbers, and the two ways in which the kernel writes them. */
public final class Ids {
  /** Twice Linux's limit. Reading a machine takes memory that grows with the square of this. */
  public static final int LIMIT = 1 << 14;

  private Ids() {}

  /** Parses a list such as {@code 0-3,8}, and throws IllegalArgumentException on anything else. */
  public static BitSet parseList(String text) {
    BitSet ids = new BitSet();
    if (text.isBlank()) {
      return ids;
    }
    for (String part : text.split(",", -1)) {
      int dash = part.indexOf('-');
      int first = parseId(dash < 0 ? part : part.substring(0, dash));
      int last = dash < 0 ? first : parseId(part.substring(dash + 1));
      if (last < first) {
        throw new IllegalArgumentException("the range " + part + " runs backwards");
      }
      ids.set(first, last + 1);
    }
    return ids;
  }

  /** Parses a mask such as {@code 00ff,0000000f}: 32-bit words, the most significant first. */
  public static BitSet parseMask(String text) {
    BitSet ids = new BitSet();
    String[] words = text.split(",", -1);
    if (words.length > LIMIT / Integer.SIZE) {
      throw new IllegalArgumentException("a mask of " + words.length + " words is too long");
    }
    for (int i = 0; i < words.length; i++) {
      int base = (words.length - 1 - i) * Integer.SIZE;
      for (int bits = Integer.parseUnsignedInt(words[i].strip(), 16); bits != 0; bits &= bits - 1) {
        ids.set(base + Integer.numberOfTrailingZeros(bits));
      }
    }
    return ids;
  }

  /** Parses one CPU's or node's number. */
  public static int parseId(String text) {
    int id = Integer.parseInt(text.strip());
    if (id < 0 || id >= LIMIT) {
      throw new IllegalArgumentException(id + " is no CPU's or node's number");
    }
    return id;
  }

  /** Writes ids as a list such as {@code 0-3,8}. */
  public static String format(Collection<Integer> ids) {
    BitSet set = of(ids);
    StringJoiner text = new StringJoiner(",").setEmptyValue("none");
    for (int first = set.nextSetBit(0); first >= 0; ) {
      int end = set.nextClearBit(first);
      text.add(end == first + 1 ? Integer.toString(first) : first + "-" + (end - 1));
      first = set.nextSetBit(end);
    }
    return text.toString();
  }

  /** Returns ids as a set. */
  public static BitSet of(Collection<Integer> ids) {
    BitSet set = new BitSet();
    for (int id : ids) {
      set.set(id);
    }
    return set;
  }

  /** Returns a set as an ascending, unmodifiable list. */
  public static List<Integer> toList(BitSet ids) {
    return ids.stream().boxed().toList();
  }

  /** Returns the ids in both sets, and changes neither. */
  public static BitSet intersection(BitSet first, BitSet second) {
    BitSet both = (BitSet) first.clone();
    both.and(second);
    return both;
  }
}
