package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Connector;
import dev.heddle.cluster.spi.Transport;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;

/** Where transports come from. */
public final class Transports {
  private Transports() {}

  /** Tells whether a launcher started several processes, and there is a way to join them. */
  public static boolean canJoinSeveral() {
    return connector().filter(Connector::isOneOfSeveral).isPresent();
  }

  private static Optional<Connector> connector() {
    return ServiceLoader.load(Connector.class, Connector.class.getClassLoader()).findFirst();
  }

  /** Joins this process's job, as {@link Connector#connect} describes. */
  public static Transport connect(Duration patience) {
    return connector()
        .orElseThrow(
            () ->
                new ClusterException(
                    "Running across processes needs heddle-mpi on the class path or module path"))
        .connect(patience);
  }

  /**
   * Returns the ends of a network inside this process, by rank.
   *
   * @param seed fixes each message's delay
   * @param longestDelay the most that a message is held back, which lets later ones overtake it
   */
  public static List<Transport> inProcess(int ranks, long seed, Duration longestDelay) {
    return InProcessTransport.network(ranks, seed, longestDelay.toNanos());
  }
}
