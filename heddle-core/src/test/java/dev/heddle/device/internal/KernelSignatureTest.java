package dev.heddle.device.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_CHAR;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatNoException;

import dev.heddle.copy.Box;
import dev.heddle.copy.Fields;
import dev.heddle.copy.Layout;
import dev.heddle.device.Kernel;
import dev.heddle.device.internal.KernelSignature.Marker;
import dev.heddle.device.spi.Language;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class KernelSignatureTest {
  private static final Marker READABLE = new Marker(Layout.bytes(8), false);
  private static final Marker WRITABLE = new Marker(Layout.bytes(8), true);
  private static final Kernel SCALE =
      Kernel.of(
          "scale",
          """
          // KERNEL void scale(int decoy)
          #define NOTE "KERNEL void scale()"
          KERNEL void other(int n) { BARRIER(); }
          KERNEL void scale(GLOBAL double const* in, /* a, b */ GLOBAL double* const out,
                            float by, unsigned long long n) {}
          """);

  private static List<Parameter.Type> types(Kernel kernel) {
    return KernelSignature.of(kernel).parameters().stream().map(Parameter::type).toList();
  }

  private static void assertRefused(String reason, Object... arguments) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> KernelSignature.of(SCALE).check(arguments))
        .withMessageContainingAll("scale", reason);
  }

  @Test
  void parametersAreReadFromEveryLanguage() {
    assertThat(types(SCALE))
        .containsExactly(
            Parameter.Type.CONST_POINTER,
            Parameter.Type.POINTER,
            Parameter.Type.FLOAT,
            Parameter.Type.LONG);
    assertThat(
            types(Kernel.cuda("k", "__global__ void __launch_bounds__(64) k(int a[], short s) {}")))
        .containsExactly(Parameter.Type.POINTER, Parameter.Type.SHORT);
    assertThat(types(Kernel.openCl("k", "kernel void k(void); kernel void k(constant int* t) {}")))
        .containsExactly(Parameter.Type.CONST_POINTER);
    assertThat(types(Kernel.ptx("k", ".visible .entry k(.param .u64 p, .param .f32 x) { ret; }")))
        .containsExactly(Parameter.Type.POINTER_OR_LONG, Parameter.Type.FLOAT);
  }

  @Test
  void aSymmetricParameterTakesALayoutAndOnlyInACollectiveLaunch() {
    var signature =
        KernelSignature.of(Kernel.of("k", "KERNEL void k(SYMMETRIC int* s, GLOBAL int* g) {}"));
    Layout ints = Layout.ints(2);
    signature.checkCollective(new Object[] {ints, WRITABLE});

    assertThatIllegalArgumentException()
        .isThrownBy(() -> signature.checkCollective(new Object[] {Layout.floats(2), WRITABLE}))
        .withMessageContaining("(SYMMETRIC int* s) points to int");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> signature.check(new Object[] {ints, WRITABLE}))
        .withMessage("Kernel k uses SYMMETRIC, so it runs only in a collective task");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> signature.checkCollective(new Object[] {WRITABLE, WRITABLE}))
        .withMessageContaining("(SYMMETRIC int* s) is a symmetric buffer, and takes its Layout");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> signature.checkCollective(new Object[] {ints, ints}))
        .withMessageContaining("(GLOBAL int* g) takes a parcel, not the Layout");
  }

  @Test
  void numbersWidenOnlyWhereNothingIsLost() {
    assertThat(
            KernelSignature.of(SCALE)
                .convert(new Object[] {WRITABLE, WRITABLE, (short) 2, 3}, false))
        .containsExactly(WRITABLE, WRITABLE, 2f, 3L);
    assertRefused("(float by) takes a float, not the Double 0.5", READABLE, WRITABLE, 0.5, 3);
    assertRefused("takes a long, not the Float", READABLE, WRITABLE, 1f, 3f);
  }

  @Test
  void wrongArgumentsAreRefusedByParameter() {
    assertRefused("takes 4 arguments, not 1", READABLE);
    assertRefused("out) is not const", READABLE, READABLE, 1f, 3);
    assertRefused("takes a parcel, not the Long", 1L, WRITABLE, 1f, 3);
    assertRefused("takes a float, not a parcel", READABLE, WRITABLE, READABLE, 3);
    assertRefused("not null", READABLE, null, 1f, 3);
  }

  private static void pass(String pointer, MemoryLayout... types) {
    Kernel kernel = Kernel.cuda("k", "__global__ void k(" + pointer + ") {}");
    Layout layout = Layout.arrayOfStructs(Fields.of(types), Box.of(1));
    KernelSignature.of(kernel).check(new Object[] {new Marker(layout, true)});
  }

  @ParameterizedTest
  @CsvSource({
    "unsigned short int* p, short",
    "const unsigned* __restrict__ p, int",
    "std::uint32_t p[], int",
    "volatile unsigned long long* p, long",
    "ulonglong2* p, long",
    "float4 const* p, float",
    "float (*p)[4], float",
    "__global double16* p, double"
  })
  void aPointerTakesItsOwnElementTypeOrBytes(String pointer, String element) {
    pass(pointer, JAVA_BYTE);
    pass(pointer, MemoryLayout.sequenceLayout(3, JAVA_SHORT));
    for (ValueLayout type : List.of(JAVA_SHORT, JAVA_INT, JAVA_LONG, JAVA_FLOAT, JAVA_DOUBLE)) {
      if (type.carrier().getName().equals(element)) {
        pass(pointer, type);
      } else {
        assertThatIllegalArgumentException()
            .isThrownBy(() -> pass(pointer, type))
            .withMessageContainingAll(pointer, "points to " + element, "holds " + type.carrier());
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"void", "unsigned char", "uchar4", "struct pair", "real", "Vec<int>"})
  void bytesAndUnknownTypesTakeAnyData(String type) {
    assertThatNoException().isThrownBy(() -> pass(type + "* p", JAVA_DOUBLE));
  }

  @Test
  void oneOfSeveralFieldsMustMatchInTheDevicesByteOrder() {
    pass("int* p", JAVA_DOUBLE, JAVA_INT);
    pass("ushort* p", JAVA_CHAR);

    assertThatIllegalArgumentException()
        .isThrownBy(() -> pass("float* p", JAVA_DOUBLE, JAVA_BYTE, JAVA_INT))
        .withMessageEndingWith("holds double and byte and int");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> pass("int* p", JAVA_INT.withOrder(ByteOrder.BIG_ENDIAN)))
        .withMessageEndingWith("holds big-endian int");
  }

  @Test
  void aKernelThatCouldNeverBeCalledIsRefusedWhenItIsMade() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Kernel.of("scal", SCALE.source()))
        .withMessageContaining("it has other, scale");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Kernel.of("k", "KERNEL void k(float* x) {}"))
        .withMessageContaining("needs GLOBAL");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Kernel.cuda("k", "__global__ void k(float4 v) {}"))
        .withMessageContaining("float4 v");
  }

  @Test
  void onlyAKernelThatCanReachABarrierNeedsRealBlocks() {
    assertThat(((KernelDefinition) SCALE).isCooperative()).isFalse();
    assertThat(KernelDefinition.portable("other", SCALE.source()).isCooperative()).isTrue();
    String hidden = "#define WAIT BARRIER()\nKERNEL void k() { WAIT; }";
    assertThat(KernelDefinition.portable("k", hidden).isCooperative()).isTrue();
  }

  @Test
  void aSourcesOwnNamesAreFoundSoThatSourcesCanBeJoined() {
    String source =
        """
        #define N 4
        typedef struct { int member; } pair;
        enum side { LEFT, RIGHT = 2 };
        CONSTANT int table[N] = {1, 2}, size = 2 * sizeof(pair);
        FUNCTION GLOBAL int* at(GLOBAL int* p) { int inner = 1; return p + inner; }
        KERNEL void k() {}
        """;
    assertThat(new PortableSource(source, "").globalNames())
        .containsExactlyInAnyOrder("pair", "side", "LEFT", "RIGHT", "table", "size", "at");
  }

  @Test
  void aPlainCudaKernelKeepsItsName() {
    for (String linkage : List.of("", "extern \"C\" ")) {
      Kernel kernel = Kernel.cuda("k", "#define A\n" + linkage + "__global__ void k() {}");
      assertThat(Translator.forLaunch(kernel, Language.CUDA, 32))
          .endsWith("#define A\nextern \"C\" __global__ void k() {}");
    }
  }
}
