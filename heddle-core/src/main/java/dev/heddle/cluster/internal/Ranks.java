package dev.heddle.cluster.internal;

/**
 * What a runtime has only if it is one of several ranks. Any thread may use it.
 *
 * @param messenger takes handlers until the runtime is built, which then starts it and in the end
 *     closes it
 * @param codecs the standard ones and those that the program registered
 */
public record Ranks(Messenger messenger, Codecs codecs) {
  /** Returns this rank. */
  public int rank() {
    return messenger.rank();
  }

  /** Returns the number of ranks, which is at least 2. */
  public int size() {
    return messenger.size();
  }
}
