package dev.heddle.mpi;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Connector;
import dev.heddle.cluster.spi.Transport;
import dev.heddle.machine.internal.NativeSupport;
import java.lang.module.ModuleDescriptor;
import java.time.Duration;
import java.util.Optional;

/** Joins the job of {@code mpirun} or {@code srun}. */
public final class MpiConnector implements Connector {
  /** For the service loader. */
  public MpiConnector() {}

  @Override
  public boolean isOneOfSeveral() {
    return Launch.of(System.getenv()).isOneOfSeveral();
  }

  @Override
  public Transport connect(Duration patience) {
    NativeSupport.Obstacle obstacle = NativeSupport.obstacle();
    if (obstacle != null) {
      throw new ClusterException(
          "MPI is out of reach: " + obstacle.reason() + ". " + obstacle.fix());
    }
    if (!MpiConnector.class.getModule().isNativeAccessEnabled()) {
      throw new ClusterException("MPI needs --enable-native-access=dev.heddle.mpi");
    }
    Launch launch = Launch.of(System.getenv());
    return World.join(launch, launch.libraries()).connect(patience, version());
  }

  /** Returns the release of the core, whose messages the ranks exchange. */
  private static String version() {
    return Optional.ofNullable(Transport.class.getModule().getDescriptor())
        .flatMap(ModuleDescriptor::rawVersion)
        .or(() -> Optional.ofNullable(Transport.class.getPackage().getImplementationVersion()))
        .orElse("unpackaged");
  }
}
