package dev.heddle.cuda;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.device.DeviceException;
import dev.heddle.device.spi.Language;
import dev.heddle.machine.Settings;
import dev.heddle.testkit.device.CudaToolkit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CompilerTest {
  private static final List<Integer> KNOWN = List.of(75, 80, 86, 90, 100);
  private static final NvrtcSearch SEARCH = new NvrtcSearch(13);

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({"80, sm_80", "89, sm_86", "90, sm_90", "103, sm_100", "120, compute_100"})
  void aCardGetsMachineCodeOfItsGenerationOrElsePtx(int capability, String target) {
    assertThat(Compiler.target(KNOWN, capability)).isEqualTo(target);
  }

  @Test
  void aCardThatNvrtcHasDroppedIsNamed() {
    assertThatThrownBy(() -> Compiler.target(KNOWN, 70))
        .isInstanceOf(DeviceException.class)
        .hasMessageContainingAll("7.0", "older");
  }

  @Test
  void eachArchitectureHasItsOwnCubinAndIdentity() {
    Compiler compiler = new Compiler(CudaToolkit.settings(), 13_000);
    for (int capability : List.of(80, 90)) {
      byte[] binary = compiler.compile(Language.CUDA, "__global__ void k() {}", capability);

      assertThat(new String(binary, ISO_8859_1)).startsWith("\177ELF").contains("sm_" + capability);
      assertThat(compiler.identity(Language.CUDA, capability)).contains("13.0", "sm_" + capability);
    }
  }

  @Test
  void onlyExactCudaForbidsTheAssemblerToFuseOrApproximate() {
    Compiler compiler = new Compiler(CudaToolkit.settings(), 13_000);
    String source =
        "__global__ void k(float* f, double* d) { *f = sqrt(*f) / f[1] * f[2] + f[3]; *d = *d * d[1] + d[2]; }";
    // A card that NVRTC doesn't know gets PTX, where a rounding mode rules out fusing later on.
    String exact = new String(compiler.compile(Language.EXACT_CUDA, source, 990), ISO_8859_1);
    String plain = new String(compiler.compile(Language.CUDA, source, 990), ISO_8859_1);

    assertThat(exact)
        .contains(
            "mul.rn.f32", "add.rn.f32", "mul.rn.f64", "add.rn.f64", "div.rn.f32", "sqrt.rn.f32")
        .doesNotContain("fma.", ".ftz", ".approx");
    assertThat(plain).contains("fma.rn.f32", "fma.rn.f64");
    assertThat(compiler.identity(Language.EXACT_CUDA, 90))
        .isNotEqualTo(compiler.identity(Language.CUDA, 90));
  }

  @Test
  void deeplyNestedSourceCompiles() {
    String sum = "(1 + ".repeat(3000) + "*p" + ")".repeat(3000);
    String source = "__global__ void k(int* p) { *p = " + sum + "; }";

    assertThat(new Compiler(CudaToolkit.settings(), 13_000).compile(Language.CUDA, source, 90))
        .isNotEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"nvidia/cu13/lib/libnvrtc.so.13", "nvidia/cu13/lib", "nvidia/cu13", "nvidia"})
  void theSettingNamesTheLibraryOrAFolderAboveIt(String below) throws IOException {
    Path link =
        Files.createDirectories(folder.resolve("nvidia/cu13/lib")).resolve("libnvrtc.so.13");
    Files.createSymbolicLink(link, CudaToolkit.home().resolve("lib/libnvrtc.so.13"));
    Settings settings = Settings.empty().with("nvrtc", folder.resolve(below).toString());

    assertThat(SEARCH.find(settings, Map.of()).location()).isEqualTo(link.toString());
    Files.delete(link);
  }

  @Test
  void cudaHomeCountsOnlyWithoutTheSetting() {
    Map<String, String> environment = Map.of("CUDA_HOME", CudaToolkit.home().toString());
    Settings wrong = Settings.empty().with("nvrtc", folder.toString());

    assertThat(SEARCH.find(Settings.empty(), environment).location())
        .startsWith(CudaToolkit.home().toString());
    assertThatThrownBy(() -> SEARCH.find(wrong, environment))
        .isInstanceOf(DeviceException.class)
        .hasMessageContainingAll("setting nvrtc", folder.toString());
  }

  @Test
  void theDriversOwnReleaseComesFirst() throws IOException {
    Path newer = Files.createDirectories(folder.resolve("cu13/lib")).resolve("libnvrtc.so.13");
    Path older = Files.createDirectories(folder.resolve("nvrtc/lib")).resolve("libnvrtc.so.12");
    Files.createFile(newer);
    Files.createFile(older);

    assertThat(new NvrtcSearch(12).under(folder.toFile()))
        .containsExactly(older.toString(), newer.toString());
    assertThat(SEARCH.under(folder.toFile())).containsExactly(newer.toString(), older.toString());
  }
}
