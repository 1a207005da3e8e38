package dev.heddle.device.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.cuda.CudaBackend;
import dev.heddle.device.Kernel;
import dev.heddle.device.spi.Driver;
import dev.heddle.device.spi.Language;
import dev.heddle.testkit.Requires;
import dev.heddle.testkit.device.CudaStandIn;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ShippedKernelsTest {
  private static final String CAPABILITY_MAJOR = "attribute 75";

  @ParameterizedTest(name = "sm_{0}0")
  @ValueSource(ints = {8, 9})
  void everyKernelCompilesAloneAndAmongTheResidents(int major) throws Exception {
    if (major < 9) {
      Requires.fullCheck();
    }
    List<Kernel> kernels = ShippedKernels.find();
    assertThat(kernels).extracting(Kernel::name).contains("copy_runs");
    System.out.println("sm_" + major + "0: " + kernels.stream().map(Kernel::name).toList());

    try (CudaStandIn standIn = new CudaStandIn().set(CAPABILITY_MAJOR, major);
        Driver card = new CudaBackend().open(standIn.settings()).getFirst()) {
      List<Kernel> portable = new ArrayList<>();
      for (Kernel kernel : kernels) {
        var definition = (KernelDefinition) kernel;
        if (definition.isCollective()) {
          String source = Translator.forCollective(definition, Language.EXACT_CUDA, 32);
          compile(card, major, source, Translator.entryName(kernel));
          continue;
        }
        Language language = definition.language();
        if (language == null) {
          portable.add(kernel);
        }
        if (language == null || language == Language.CUDA) {
          String source = Translator.forLaunch(kernel, Language.EXACT_CUDA, 32);
          compile(card, major, source, Translator.entryName(kernel));
        }
      }
      String source = Translator.forResidents(portable, Language.EXACT_CUDA, 32);
      compile(card, major, source, Translator.RESIDENT_ENTRY);
    }
  }

  private static void compile(Driver card, int major, String source, String entry) {
    String cubin = new String(card.compile(Language.EXACT_CUDA, source), ISO_8859_1);
    for (String part : List.of("\177ELF", ".target sm_" + major + "0", ".text." + entry + "\0")) {
      assertThat(cubin.contains(part)).as("whether the cubin of %s has %s", entry, part).isTrue();
    }
  }
}
