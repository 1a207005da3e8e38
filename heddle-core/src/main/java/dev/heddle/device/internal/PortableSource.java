package dev.heddle.device.internal;

import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Turns the kernels of a portable source into functions, and keeps every line where it was. */
final class PortableSource {
  private static final Pattern DEFINE = Pattern.compile("#\\s*define\\s+(\\w+)");
  private static final Set<String> AFTER_DECLARED_NAME = Set.of("(", "[", "=", ";", ",", "{");

  /** The portable words, and the native ones in case a source uses them. */
  private static final Pattern COOPERATION =
      Pattern.compile("BARRIER|SHARED|barrier|__sync|_sync\\b|work_group_|sub_group_");

  private static final Pattern COLLECTIVE =
      Pattern.compile(
          "\\b(SYMMETRIC|MEMBERS?|GRID_BARRIER|PUT_TO|GET_FROM|SIGNAL_TO|WAIT_FOR"
              + "|(BLOCK_)?(TEAM_BARRIER|ALL_REDUCE(_LONG)?))\\b");
  private static final Pattern BLOCK_COLLECTIVE =
      Pattern.compile("\\bBLOCK_(TEAM_BARRIER|ALL_REDUCE(_LONG)?)\\b");

  private final String text;
  private final List<Token> tokens;
  private final String tag;

  /** Takes a tag that sets the generated names apart from those of other sources. */
  PortableSource(String text, String tag) {
    this.text = text;
    this.tokens = Token.split(text);
    this.tag = tag;
  }

  /** Looks for barriers and shared arrays. */
  static boolean mayCooperate(List<Token> tokens, String kernel) {
    return find(COOPERATION, tokens, kernel) != null;
  }

  /** Returns the first word that needs a collective launch, or null. */
  static @Nullable String collectiveWord(List<Token> tokens, String kernel) {
    return find(COLLECTIVE, tokens, kernel);
  }

  static boolean hasBlockCollectives(List<Token> tokens, String kernel) {
    return find(BLOCK_COLLECTIVE, tokens, kernel) != null;
  }

  /** Looks everywhere but in the other kernels. */
  private static @Nullable String find(Pattern words, List<Token> tokens, String kernel) {
    List<Integer> kernels = KernelDefinition.kernelsIn(tokens, null);
    for (int i = 0; i < tokens.size(); i++) {
      if (kernels.contains(i) && !tokens.get(i).is(kernel)) {
        i = endOfKernel(tokens, i);
        continue;
      }
      Matcher word = words.matcher(tokens.get(i).text());
      if (word.find()) {
        return word.group();
      }
    }
    return null;
  }

  private static int endOfKernel(List<Token> tokens, int name) {
    return Token.closing(tokens, Token.closing(tokens, name + 1) + 1);
  }

  String bodyName(String kernel) {
    return "heddle_body" + tag + "_" + kernel;
  }

  String sharedType(String kernel) {
    return "heddle_shared" + tag + "_" + kernel;
  }

  /**
   * Returns the source with each kernel as a function that takes its position and its arrays.
   *
   * @param collective whether they take their block's seat too; if not, those that need one go
   */
  String asFunctions(boolean collective) {
    StringBuilder out = new StringBuilder();
    int copied = 0;
    for (int name : KernelDefinition.kernelsIn(tokens, null)) {
      int mark = name;
      while (!tokens.get(mark).is("KERNEL")) {
        mark--;
      }
      String kernel = tokens.get(name).text();
      out.append(text, copied, tokens.get(mark).start());
      if (!collective && collectiveWord(tokens, kernel) != null) {
        copied = leaveOut(mark, Math.min(endOfKernel(tokens, name), tokens.size() - 1), out);
        continue;
      }
      out.append("typedef struct { %s} %s; HEDDLE_BODY".formatted(arrays(name), sharedType(kernel)))
          .append(text, tokens.get(mark).end(), tokens.get(name).start())
          .append(bodyName(kernel))
          .append(text, tokens.get(name).end(), tokens.get(name + 1).end())
          .append(collective ? "LOCAL heddle_seat* heddle_me, " : "")
          .append("const heddle_position heddle_at, LOCAL ")
          .append(sharedType(kernel))
          .append("* heddle_shared");
      copied = tokens.get(name + 1).end();
      int close = Token.closing(tokens, name + 1);
      if (close == name + 3 && tokens.get(name + 2).is("void")) {
        out.append(text, copied, tokens.get(name + 2).start());
        copied = tokens.get(name + 2).end();
      } else if (close > name + 2) {
        out.append(", ");
      }
    }
    // The blank line ends a last line that has no line feed, or ends in a backslash.
    return out.append(text, copied, text.length()).append("\n\n").toString();
  }

  /** Copies only the gaps and directives of a range of tokens, and returns where it ends. */
  private int leaveOut(int first, int last, StringBuilder out) {
    for (int i = first + 1; i <= last; i++) {
      Token token = tokens.get(i);
      out.append(text, tokens.get(i - 1).end(), token.isDirective() ? token.end() : token.start());
    }
    return tokens.get(last).end();
  }

  private String arrays(int name) {
    Map<String, String> members = new LinkedHashMap<>();
    int end = Math.min(endOfKernel(tokens, name), tokens.size() - 1);
    for (int i = name; i < end; i++) {
      if (tokens.get(i).is("SHARED") && tokens.get(i + 1).is("(")) {
        List<String> parts = Token.listAt(tokens, i + 1).stream().map(Token::join).toList();
        if (parts.size() == 3) {
          // A second array of one name is left in, for the compiler to refuse.
          members.merge(parts.get(1), "%s %s[%s]; ".formatted(parts.toArray()), (a, b) -> a + b);
        }
      }
    }
    return members.isEmpty() ? "char heddle_unused; " : String.join("", members.values());
  }

  /** Returns the macros that the source defines. */
  Set<String> macros() {
    Set<String> names = new LinkedHashSet<>();
    for (Token token : tokens) {
      Matcher definition = DEFINE.matcher(token.text());
      if (definition.lookingAt()) {
        names.add(definition.group(1));
      }
    }
    return names;
  }

  /** Returns the functions, tables, types and enumeration constants that the source declares. */
  Set<String> globalNames() {
    List<Token> code = tokens.stream().filter(token -> !token.isDirective()).toList();
    Set<String> names = new LinkedHashSet<>();
    boolean initialiser = false;
    for (int i = 1; i + 1 < code.size(); i++) {
      Token token = code.get(i);
      Token before = code.get(i - 1);
      if (token.nesting() > 0) {
        if (before.is("enum") || (i > 1 && code.get(i - 2).is("enum") && token.is("{"))) {
          Token.listAt(code, i).stream()
              .filter(constant -> !constant.isEmpty())
              .forEach(constant -> names.add(constant.getFirst().text()));
        }
        i = Token.closing(code, i);
      } else if (token.is("=") || token.is(";") || token.is(",")) {
        initialiser = token.is("=");
      } else if (!initialiser
          && token.isName()
          && !Set.of("struct", "union", "enum", "__attribute__").contains(token.text())
          && (before.isName() || before.is("*") || before.is("}") || before.is(","))
          && AFTER_DECLARED_NAME.contains(code.get(i + 1).text())) {
        names.add(token.text());
      }
    }
    KernelDefinition.kernelsIn(tokens, null).forEach(at -> names.remove(tokens.get(at).text()));
    names.removeAll(macros());
    return names;
  }
}
