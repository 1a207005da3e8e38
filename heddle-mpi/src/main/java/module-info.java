import org.jspecify.annotations.NullMarked;

/** The transport between processes, on MPI. It has no API, and needs native access. */
@NullMarked
module dev.heddle.mpi {
  requires dev.heddle.core;

  exports dev.heddle.mpi to
      dev.heddle.cli;

  provides dev.heddle.cluster.spi.Connector with
      dev.heddle.mpi.MpiConnector;
}
