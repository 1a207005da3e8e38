package dev.heddle.device.internal;

import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one member of a {@link CollectiveLaunch} needs from its team. Any thread; nothing waits. */
public interface Seat {
  /** Returns this member's index in the team. */
  int member();

  /** Returns the number of members. */
  int size();

  /**
   * Returns, for each block that may call collectives on its own, the members of its team. Each
   * list has this member.
   */
  List<List<Integer>> blockTeams();

  /** Returns how long one wait inside the kernel may last. */
  Duration patience();

  /**
   * Sends bytes to a member's {@link CollectiveLaunch#receive}, reliably and in the order of the
   * calls. They are on the heap, and are not touched again.
   */
  void send(int member, MemorySegment bytes);

  /** Tells whether more may be sent. While it is false, the kernel's puts wait. */
  boolean hasRoom();

  /** Returns a member's launch if it is in this runtime. Asked once all members are prepared. */
  @Nullable CollectiveLaunch neighbour(int member);
}
