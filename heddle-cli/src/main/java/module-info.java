import org.jspecify.annotations.NullMarked;

/** The {@code heddle} command. It has no API. */
@NullMarked
module dev.heddle.cli {
  requires dev.heddle.linalg;
  requires dev.heddle.mpi;
  requires java.management;
  requires com.fasterxml.jackson.core;
  requires info.picocli;

  exports dev.heddle.cli.bench to
      dev.heddle.bench;
  exports dev.heddle.cli.ranks to
      dev.heddle.bench;

  opens dev.heddle.cli to
      dev.heddle.core,
      info.picocli;

  uses dev.heddle.cli.bench.Suite;
  uses dev.heddle.device.spi.Backend;
}
