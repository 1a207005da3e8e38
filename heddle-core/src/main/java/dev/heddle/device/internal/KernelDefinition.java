package dev.heddle.device.internal;

import dev.heddle.device.Kernel;
import dev.heddle.device.spi.Language;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A kernel, with what is read from its source without a compiler. */
public final class KernelDefinition implements Kernel {
  /** The type, or a literal of it. */
  private static final Pattern FLOAT = Pattern.compile("float|[\\d.][fF]\\b");

  private final String name;
  private final String source;
  private final @Nullable Language language;
  private final String text;
  private final KernelSignature signature;
  private final boolean cooperative;
  private final boolean blockCollectives;
  private final boolean includes;
  private final boolean floats;
  private final int hash;

  private KernelDefinition(@Nullable Language language, String name, String source) {
    this.language = language;
    this.name = Objects.requireNonNull(name, "name");
    this.source = Objects.requireNonNull(source, "source");
    text = (source.startsWith("\uFEFF") ? source.substring(1) : source).replaceAll("\r\n?", "\n");
    List<Token> tokens = Token.split(text);
    signature = readSignature(tokens);
    cooperative = PortableSource.mayCooperate(tokens, name);
    blockCollectives = PortableSource.hasBlockCollectives(tokens, name);
    includes = tokens.stream().anyMatch(Headers::isInclude);
    floats = includes || FLOAT.matcher(text).find();
    hash = Objects.hash(language, name, source);
  }

  public static KernelDefinition portable(String name, String source) {
    return new KernelDefinition(null, name, source);
  }

  public static KernelDefinition plain(Language language, String name, String source) {
    return new KernelDefinition(language, name, source);
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public String source() {
    return source;
  }

  /** Returns the source without a byte order mark, and with line feeds between its lines. */
  String text() {
    return text;
  }

  /** Returns its language, or null if it is portable. */
  @Nullable Language language() {
    return language;
  }

  /** Returns whether a block's threads may depend on running at the same time. */
  boolean isCooperative() {
    return cooperative;
  }

  /** Returns whether it runs only in a collective launch. */
  boolean isCollective() {
    return signature.isCollective();
  }

  /** Returns whether its blocks call collectives on their own, and so need a team each. */
  boolean hasBlockCollectives() {
    return blockCollectives;
  }

  boolean hasHeaders() {
    return includes;
  }

  /** Returns false only if it computes nothing in single precision. */
  boolean mayUseFloats() {
    return floats;
  }

  KernelSignature signature() {
    return signature;
  }

  /** Returns the indices of the names of all kernels that a source defines. */
  static List<Integer> kernelsIn(List<Token> tokens, @Nullable Language language) {
    Set<String> marks = Set.copyOf(marks(language));
    List<Integer> names = new ArrayList<>();
    boolean marked = false;
    for (int i = 0; i + 1 < tokens.size(); i++) {
      Token token = tokens.get(i);
      if (marks.contains(token.text())) {
        marked = true;
      } else if (token.is(";") || token.is("{")) {
        marked = false;
      } else if (marked && token.isName() && tokens.get(i + 1).is("(")) {
        int close = Token.closing(tokens, i + 1);
        boolean prototype = close + 1 < tokens.size() && tokens.get(close + 1).is(";");
        if (!token.is("__attribute__") && !token.is("__launch_bounds__") && !prototype) {
          names.add(i);
          marked = false;
        }
        i = close;
      }
    }
    return names;
  }

  private static List<String> marks(@Nullable Language language) {
    return switch (language) {
      case null -> List.of("KERNEL");
      case CUDA, EXACT_CUDA -> List.of("__global__");
      case PTX -> List.of("entry");
      case OPENCL -> List.of("__kernel", "kernel");
    };
  }

  private KernelSignature readSignature(List<Token> tokens) {
    List<String> others = new ArrayList<>();
    for (int at : kernelsIn(tokens, language)) {
      if (tokens.get(at).is(name)) {
        String word = language == null ? PortableSource.collectiveWord(tokens, name) : null;
        return new KernelSignature(name, readParameters(Token.listAt(tokens, at + 1)), word);
      }
      others.add(tokens.get(at).text());
    }
    throw new IllegalArgumentException(
        "The source has no kernel called '%s': %s"
            .formatted(
                name,
                others.isEmpty()
                    ? "no function is marked " + marks(language).getFirst()
                    : "it has " + String.join(", ", others)));
  }

  private List<Parameter> readParameters(List<List<Token>> declarations) {
    List<Parameter> parameters = new ArrayList<>();
    for (List<Token> declaration : declarations) {
      if (Token.join(declaration).equals("void")) {
        continue;
      }
      Parameter parameter =
          language == Language.PTX ? Parameter.ofPtx(declaration) : Parameter.ofC(declaration);
      if (parameter == null) {
        throw new IllegalArgumentException(
            "Parameter %d of kernel %s (%s) is not a pointer into device memory, nor a char, short,"
                    .formatted(parameters.size() + 1, name, Token.join(declaration))
                + " int, long, float or double");
      }
      if (language == null
          && parameter.type().isPointer()
          && !parameter.isSymmetric()
          && declaration.stream().noneMatch(token -> token.is("GLOBAL"))) {
        throw new IllegalArgumentException(
            "Parameter %d of kernel %s (%s) is a pointer, and so needs GLOBAL"
                .formatted(parameters.size() + 1, name, parameter.declaration()));
      }
      parameters.add(parameter);
    }
    return parameters;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof KernelDefinition kernel
        && kernel.language == language
        && kernel.name.equals(name)
        && kernel.source.equals(source);
  }

  @Override
  public int hashCode() {
    return hash;
  }

  @Override
  public String toString() {
    return "kernel " + name;
  }
}
