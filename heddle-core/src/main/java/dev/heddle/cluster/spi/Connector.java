package dev.heddle.cluster.spi;

import dev.heddle.cluster.ClusterException;
import java.time.Duration;

/** A way to join a job, found by {@link java.util.ServiceLoader}. Making one loads nothing. */
public interface Connector {
  /**
   * Opens a transport to all ranks of this process's job. Every rank connects the same number of
   * times; the transports of their n-th calls reach each other and no others.
   *
   * @param patience how long to wait for the other ranks' calls, once the job has started
   * @throws ClusterException that says why there is no transport
   */
  Transport connect(Duration patience);
}
