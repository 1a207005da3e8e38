import org.jspecify.annotations.NullMarked;

/** The Heddle runtime. Start at {@link dev.heddle.Heddle}. */
@NullMarked
module dev.heddle.core {
  requires static transitive org.jspecify;
  requires static jdk.jfr;
  requires org.jctools.core.jdk11;

  exports dev.heddle;
  exports dev.heddle.cluster;
  exports dev.heddle.copy;
  exports dev.heddle.data;
  exports dev.heddle.device;
  exports dev.heddle.graph;
  exports dev.heddle.machine;
  exports dev.heddle.queue;
  exports dev.heddle.memory;
  exports dev.heddle.trace;
  exports dev.heddle.cluster.spi to
      dev.heddle.cli,
      dev.heddle.mpi;
  exports dev.heddle.device.spi to
      dev.heddle.cli,
      dev.heddle.cuda,
      dev.heddle.opencl;
  exports dev.heddle.machine.internal to
      dev.heddle.cli,
      dev.heddle.cuda,
      dev.heddle.mpi,
      dev.heddle.opencl;

  uses dev.heddle.cluster.spi.Connector;
  uses dev.heddle.device.spi.Backend;
}
