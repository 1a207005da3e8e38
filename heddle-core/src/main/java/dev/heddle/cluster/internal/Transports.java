package dev.heddle.cluster.internal;

import dev.heddle.cluster.spi.Connector;
import dev.heddle.cluster.spi.Launch;
import dev.heddle.cluster.spi.Transport;
import java.time.Duration;
import java.util.List;
import java.util.ServiceLoader;

/** Where transports come from. */
public final class Transports {
  private Transports() {}

  /** Joins this process's job, as {@link Connector#connect} describes. */
  public static Transport connect(Duration patience) {
    String missing = "Running across processes needs heddle-mpi on the class path or module path";
    return ServiceLoader.load(Connector.class, Connector.class.getClassLoader())
        .findFirst()
        .orElseThrow(() -> Launch.current().refusal(missing, null))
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
