package dev.heddle.device.internal;

import dev.heddle.device.Kernel;
import dev.heddle.device.spi.Language;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Writes the complete sources that drivers compile. */
public final class Translator {
  /** The entry point of the source that {@link #forResidents} returns. */
  public static final String RESIDENT_ENTRY = "heddle_resident";

  private static final String GENERATED = "#line 1 \"heddle\"\n";

  private Translator() {}

  /** Returns the entry point of the source that {@link #forLaunch} returns. */
  public static String entryName(Kernel kernel) {
    // The prefix lets a portable kernel share its name with a built-in function, such as dot.
    boolean portable = ((KernelDefinition) kernel).language() == null;
    return portable ? "heddle_kernel_" + kernel.name() : kernel.name();
  }

  /** Returns a kernel's source for a device that speaks {@code language}. */
  public static String forLaunch(Kernel kernel, Language language, int warpSize) {
    var definition = (KernelDefinition) kernel;
    return switch (definition.language()) {
      case null -> portable(definition, language, warpSize);
      case PTX -> definition.text();
      case OPENCL -> firstLineOf(kernel) + definition.text();
      case CUDA, EXACT_CUDA -> firstLineOf(kernel) + unmangled(definition);
    };
  }

  /** Returns a portable kernel's source for a collective launch, under the same entry point. */
  static String forCollective(KernelDefinition kernel, Language language, int warpSize) {
    String entry =
        """
        HEDDLE_ENTRY void %s(GLOBAL char* heddle_window, GLOBAL long* heddle_plan%s) {
          HEDDLE_IN_BLOCK %s heddle_shared;
          HEDDLE_IN_BLOCK heddle_seat heddle_me;
          const heddle_position heddle_at = heddle_launched();
          if (HEDDLE_RANK == 0) {
            heddle_sit(&heddle_me, heddle_window, heddle_plan, HEDDLE_BLOCK_RANK,
                       BLOCKS_X * BLOCKS_Y * BLOCKS_Z, THREADS_X * THREADS_Y * THREADS_Z);
          }
          BARRIER();
          if (heddle_me.heddle_members == 0) return;
          %s(&heddle_me, heddle_at, &heddle_shared%s);
          // Without this, PoCL 3.1 sends all threads the first one's way in the body's last branch.
          BARRIER();
          if (HEDDLE_RANK == 0) heddle_leave(&heddle_me);
        }
        """;
    var source = new PortableSource(kernel.text(), "");
    return prelude(language, warpSize)
        + Window.layoutInC()
        + resource("collective.h")
        + withoutRestrict(language)
        + firstLineOf(kernel)
        + source.asFunctions(/* collective= */ true)
        + entryPoint(entry, kernel, source, /* leadingComma= */ true);
  }

  private static String portable(KernelDefinition kernel, Language language, int warpSize) {
    String entry =
        """
        HEDDLE_ENTRY void %s(%s) {
          HEDDLE_IN_BLOCK %s heddle_shared;
          %s(heddle_launched(), &heddle_shared%s);
        }
        """;
    var source = new PortableSource(kernel.text(), "");
    return prelude(language, warpSize)
        + (language != Language.OPENCL ? "#define restrict __restrict__\n" : "")
        + firstLineOf(kernel)
        + source.asFunctions(/* collective= */ false)
        + entryPoint(entry, kernel, source, /* leadingComma= */ false);
  }

  /** Fills in an entry point's name, parameters, shared type, body and the body's arguments. */
  private static String entryPoint(
      String template, KernelDefinition kernel, PortableSource source, boolean leadingComma) {
    StringBuilder declarations = new StringBuilder();
    StringBuilder arguments = new StringBuilder();
    int count = 0;
    for (Parameter parameter : kernel.signature().parameters()) {
      declarations.append(leadingComma || count > 0 ? ", " : "");
      String name = "heddle_" + count++;
      declarations.append(parameter.typeInC()).append(' ').append(name);
      arguments.append(", ").append(name);
    }
    return GENERATED
        + template.formatted(
            entryName(kernel),
            declarations,
            source.sharedType(kernel.name()),
            source.bodyName(kernel.name()),
            arguments);
  }

  /** With restrict, a compiler may read through a cache that is only refreshed between launches. */
  private static String withoutRestrict(Language language) {
    return "#define restrict\n" + (language != Language.OPENCL ? "#define __restrict__\n" : "");
  }

  private static String unmangled(KernelDefinition kernel) {
    List<Token> tokens = Token.split(kernel.text());
    StringBuilder text = new StringBuilder(kernel.text());
    for (int name : KernelDefinition.kernelsIn(tokens, Language.CUDA).reversed()) {
      int first = name;
      while (first > 0 && !endsDeclaration(tokens.get(first - 1))) {
        first--;
      }
      if (tokens.get(name).is(kernel.name()) && !tokens.get(first).is("extern")) {
        text.insert(tokens.get(first).start(), "extern \"C\" ");
      }
    }
    return text.toString();
  }

  private static boolean endsDeclaration(Token token) {
    return token.isDirective() || Set.of(";", "{", "}").contains(token.text());
  }

  /** Returns the persistent kernel that runs portable kernels, each by its index in the list. */
  public static String forResidents(
      List<? extends Kernel> kernels, Language language, int warpSize) {
    Map<String, List<Integer>> idsBySource = new LinkedHashMap<>();
    for (int id = 0; id < kernels.size(); id++) {
      String text = ((KernelDefinition) kernels.get(id)).text();
      idsBySource.computeIfAbsent(text, _ -> new ArrayList<>()).add(id);
    }
    StringBuilder code = new StringBuilder();
    StringBuilder overlay = new StringBuilder();
    StringBuilder cases = new StringBuilder();
    idsBySource.forEach(
        (text, ids) -> {
          var source = new PortableSource(text, Integer.toString(ids.getFirst()));
          // Sources must not see each other's names, so each one's are renamed and then forgotten.
          Set<String> names = source.globalNames();
          names.forEach(
              name ->
                  code.append("#define %s heddle_own%s_%1$s\n".formatted(name, ids.getFirst())));
          code.append(firstLineOf(kernels.get(ids.getFirst())))
              .append(source.asFunctions(/* collective= */ false))
              .append(GENERATED);
          for (int id : ids) {
            var kernel = (KernelDefinition) kernels.get(id);
            code.append(runner(id, kernel, source));
            overlay.append("  %s heddle_%s;\n".formatted(source.sharedType(kernel.name()), id));
            cases.append(
                "      case %s: heddle_run%1$s(heddle_task, &heddle_shared.heddle_%1$s, "
                        .formatted(id)
                    + "heddle_member, heddle_members); break;\n");
          }
          names.addAll(source.macros());
          names.forEach(name -> code.append("#undef ").append(name).append('\n'));
        });
    code.append("typedef union {\n").append(overlay).append("} heddle_overlay;\n");
    return prelude(language, warpSize)
        + Mailboxes.layoutInC()
        + (language != Language.OPENCL ? withoutRestrict(language) : "")
        + resource("resident.h").replace("//CASES\n", cases).replace("//KERNELS\n", code);
  }

  private static String runner(int id, KernelDefinition kernel, PortableSource source) {
    StringBuilder declarations = new StringBuilder();
    StringBuilder arguments = new StringBuilder();
    int word = Mailboxes.HEADER_WORDS;
    for (Parameter parameter : kernel.signature().parameters()) {
      String conversion =
          switch (parameter.type()) {
            case FLOAT -> "HEDDLE_AS_FLOAT";
            case DOUBLE -> "HEDDLE_AS_DOUBLE";
            default -> "(" + parameter.typeInC() + ") ";
          };
      declarations.append(
          "  %s heddle_%s = %s(heddle_task[%2$s]);\n"
              .formatted(parameter.typeInC(), word, conversion));
      arguments.append(", heddle_").append(word++);
    }
    return """
    HEDDLE_BODY void heddle_run%s(LOCAL const long* heddle_task, LOCAL %s* heddle_shared,
                                 uint heddle_member, uint heddle_members) {
      heddle_position heddle_at = heddle_grid(heddle_task);
    %s  %s(%s(heddle_at, heddle_shared%s))
    }
    """
        .formatted(
            id,
            source.sharedType(kernel.name()),
            declarations,
            kernel.isCooperative() ? "HEDDLE_TOGETHER" : "HEDDLE_APART",
            source.bodyName(kernel.name()),
            arguments);
  }

  private static String prelude(Language language, int warpSize) {
    return GENERATED
        + "#define WARP_SIZE "
        + warpSize
        + "\n"
        + resource(language == Language.OPENCL ? "opencl.h" : "cuda.h")
        + resource("portable.h");
  }

  /** Makes the compiler count lines as the user does. */
  private static String firstLineOf(Kernel kernel) {
    return "#line 1 \"" + kernel.name() + "\"\n";
  }

  static String resource(String name) {
    try (InputStream in =
        Objects.requireNonNull(Translator.class.getResourceAsStream(name), name)) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8).replace("\r\n", "\n");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
