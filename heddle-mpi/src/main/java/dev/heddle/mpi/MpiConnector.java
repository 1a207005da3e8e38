package dev.heddle.mpi;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Connector;
import dev.heddle.cluster.spi.Launch;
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
  public Transport connect(Duration patience) {
    Launch launch = Launch.current();
    World world;
    try {
      requireReach(launch);
      world = World.join(launch, Flavour.librariesFor(launch));
    } catch (ClusterException e) {
      throw launch.refusal(String.valueOf(e.getMessage()), e.getCause());
    }
    return world.connect(patience, version());
  }

  private static void requireReach(Launch launch) {
    if (launch.kind() == Launch.Kind.CHILD_OF_RANK) {
      throw new ClusterException(
          "This process cannot join a job, as the setting cluster asks: it was started by a rank,"
              + " and has only inherited "
              + launch.evidence());
    }
    NativeSupport.Obstacle obstacle = NativeSupport.obstacle();
    if (obstacle != null) {
      throw new ClusterException(
          "MPI is out of reach: " + obstacle.reason() + ". " + obstacle.fix());
    }
    if (!MpiConnector.class.getModule().isNativeAccessEnabled()) {
      throw new ClusterException("MPI needs --enable-native-access=dev.heddle.mpi");
    }
  }

  /** Returns the release of the core, whose messages the ranks exchange. */
  private static String version() {
    return Optional.ofNullable(Transport.class.getModule().getDescriptor())
        .flatMap(ModuleDescriptor::rawVersion)
        .or(() -> Optional.ofNullable(Transport.class.getPackage().getImplementationVersion()))
        .orElse("unpackaged");
  }
}
