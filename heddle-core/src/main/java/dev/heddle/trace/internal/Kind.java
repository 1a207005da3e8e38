package dev.heddle.trace.internal;

/**
 * The kinds of event. An event is eight words and two labels, a name and a key:
 *
 * <pre>
 *   id:32 lane:16 flags:8 kind:8 | start | end | a | b | c | d | e
 * </pre>
 *
 * The lane is a worker or a device, or -1 for another thread or the host.
 */
enum Kind {
  /** a: when it was submitted; b: its graph and submitting thread; c: its creator; d, e: uses. */
  TASK("tasks"),

  /** d, e: more uses of the task with this id, which follows. */
  USES("further dependencies"),

  /**
   * The task with this id, which follows, sends c bytes as transfer a to rank b, or receives it.
   */
  TRANSFER("transfers"),

  /** A worker was not idle. */
  AWAKE("ends of idle time"),

  /** A submitter waited. b: as for a task; a: 1 if it waited for all tasks. */
  WAIT("waits"),

  /** From the lane to device a, or the host; b bytes. */
  COPY("copies"),

  /** To rank a; b bytes. */
  MESSAGE("messages"),

  /** b bytes left the lane's device. */
  EVICTION("evictions"),

  /** b bytes were in use on the lane's device, or the host. */
  MEMORY("memory readings");

  private static final Kind[] ALL = values();
  static final int COUNT = ALL.length;

  /** What stands for it in an event: never zero. */
  @SuppressWarnings("EnumOrdinal") // every rank runs the same code
  final int code = ordinal() + 1;

  final String plural;

  Kind(String plural) {
    this.plural = plural;
  }

  static Kind of(int code) {
    return ALL[code - 1];
  }
}
