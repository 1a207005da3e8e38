package dev.heddle.trace.internal;

import java.util.function.IntUnaryOperator;

/** Makes text of the program's names and keys, and keeps it text in each format. */
public final class Names {
  private static final int LONGEST = 500;
  private static final int REPLACEMENT = 0xFFFD;
  private static final int CONTROL_PICTURES = 0x2400;

  private Names() {}

  /** Returns well-formed Unicode of a bounded length, whatever {@code toString} does. */
  public static String of(Object label) {
    String text;
    try {
      text = String.valueOf(label.toString());
    } catch (Throwable thrown) {
      text = "(%s.toString threw %s)".formatted(name(label), name(thrown));
    }
    if (text.length() > LONGEST) {
      text = text.substring(0, text.offsetByCodePoints(LONGEST, -1)) + "…";
    }
    return map(text, c -> Character.getType(c) == Character.SURROGATE ? REPLACEMENT : c);
  }

  private static String name(Object object) {
    return object.getClass().getName();
  }

  /** Shows the characters that would otherwise move the cursor or turn the line around. */
  public static String visible(String text) {
    return map(
        text,
        c -> {
          if (c < ' ') {
            return CONTROL_PICTURES + c;
          }
          boolean reorders = (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
          return reorders || Character.isISOControl(c) || c == 0xFFFE || c == 0xFFFF
              ? REPLACEMENT
              : c;
        });
  }

  private static String map(String text, IntUnaryOperator change) {
    for (int i = 0; i < text.length(); i++) {
      if (text.charAt(i) < ' ' || text.charAt(i) > '~') {
        int[] changed = text.codePoints().map(change).toArray();
        return new String(changed, 0, changed.length);
      }
    }
    return text;
  }

  /** Returns a JSON string, with its quotes. */
  static String json(String text) {
    StringBuilder quoted = new StringBuilder(text.length() + 2).append('"');
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c < ' ') {
        quoted.append("\\u%04x".formatted((int) c));
      } else {
        quoted.append(c == '"' || c == '\\' ? "\\" : "").append(c);
      }
    }
    return quoted.append('"').toString();
  }

  /** Returns the content of an HTML element. */
  static String html(String text) {
    return visible(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
  }

  /** Returns the inside of a quoted DOT label, where Graphviz also reads HTML's entities. */
  static String dot(String text) {
    return visible(text).replace("\\", "\\\\").replace("\"", "\\\"").replace("&", "&amp;");
  }
}
