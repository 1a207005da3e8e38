package dev.heddle.graph;

import dev.heddle.graph.internal.ProgressReports;
import java.time.Duration;

/** How far a graph has come on this rank, since {@link Graph#onProgress} was called. Immutable. */
public sealed interface Progress permits ProgressReports.Reading {
  /**
   * Returns how many tasks have been submitted or created so far. The window keeps this close to
   * {@link #finished}, so a program that knows its total should compare with that.
   */
  long submitted();

  /** Returns how many of them have run, failed or been skipped. */
  long finished();

  /** Returns the time that has passed. */
  Duration elapsed();
}
