package dev.heddle.cli.ranks;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Transport;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The processes that run one command, and how they come to one ending.
 *
 * <p>They talk over a transport of their own, so this works before a runtime has started and after
 * it has broken. The command runs on a second thread while the first one listens:
 *
 * <ol>
 *   <li>A rank whose command has ended tells rank 0 how, and waits.
 *   <li>Rank 0 waits for all endings, but after a failure only for a moment, since the other ranks
 *       may be waiting for the one that failed.
 *   <li>It prints the ending that explains the most, and only then sends every rank the exit
 *       status: a launcher kills the job as soon as one process exits with a failure.
 *   <li>If every rank had ended, they close the transport and MPI ends in order. Otherwise they
 *       abandon it, and exit over their unfinished commands.
 * </ol>
 */
public final class Job {
  private static final Duration GRACE = Duration.ofSeconds(2);
  private static final long NAP_NANOS = 5_000_000;
  private static final int NOTE_BYTES = 32 << 10;

  private enum Kind {
    OPINION,
    DECISION,
    ENDED,
    EXIT;

    static final List<Kind> BY_CODE = List.of(values());
  }

  /** On the wire, a byte each for the kind, the status and the flag, then the text in UTF-8. */
  private record Note(Kind kind, int status, boolean flag, String text) {
    private static final int HEADER_BYTES = 3;

    MemorySegment encode() {
      byte[] letters = text.getBytes(UTF_8);
      int length = Math.min(letters.length, NOTE_BYTES - HEADER_BYTES);
      MemorySegment bytes = Arena.ofAuto().allocate(HEADER_BYTES + length);
      bytes
          .asByteBuffer()
          .put((byte) Kind.BY_CODE.indexOf(kind))
          .put((byte) status)
          .put((byte) (flag ? 1 : 0))
          .put(letters, 0, length);
      return bytes;
    }

    static Note decode(byte[] bytes) {
      if (bytes.length < HEADER_BYTES || bytes[0] < 0 || bytes[0] >= Kind.BY_CODE.size()) {
        throw new ClusterException("A rank sent a note that this version of heddle cannot read");
      }
      var text = new String(bytes, HEADER_BYTES, bytes.length - HEADER_BYTES, UTF_8);
      return new Note(Kind.BY_CODE.get(bytes[0]), bytes[1], bytes[2] != 0, text);
    }
  }

  private record Letter(int peer, Note note) {}

  private final @Nullable Transport transport;
  private final Thread listener = Thread.currentThread();

  // Between the command's thread and the listener.
  private final Queue<Letter> outgoing = new ConcurrentLinkedQueue<>();
  private final BlockingQueue<Letter> forCommand = new LinkedBlockingQueue<>();
  private volatile String output = "";

  // Owned by the listener. The flag of an ENDED is knockOn, and of an EXIT whether all had ended.
  private final NavigableMap<Integer, Note> endings = new TreeMap<>();
  private @Nullable Long firstFailureNanos;
  private @Nullable Note exit;
  private int sending;

  private Job(@Nullable Transport transport) {
    this.transport = transport;
  }

  /** Returns the job of a process that runs by itself. */
  public static Job alone() {
    return new Job(null);
  }

  /** Returns the job at the other ends of a transport. The calling thread must {@link #run} it. */
  public static Job over(Transport transport) {
    return new Job(transport);
  }

  /** Returns this process's rank. Only rank 0 has standard input, and only it writes files. */
  public int rank() {
    return transport == null ? 0 : transport.rank();
  }

  /** Returns the number of processes. */
  public int ranks() {
    return transport == null ? 1 : transport.size();
  }

  /** Returns whether no lower rank runs on this host. */
  public boolean isFirstOnHost() {
    return transport == null || transport.hostRanks().getFirst() == transport.rank();
  }

  /**
   * Waits until every rank's command has called this, and returns to all what rank 0 decides from
   * their opinions, in the order of the ranks. Texts are cut at about 32 KiB.
   */
  public String agree(String opinion, Function<List<String>, String> decide)
      throws InterruptedException {
    if (rank() != 0) {
      post(0, new Note(Kind.OPINION, 0, false, opinion));
      return forCommand.take().note.text;
    }
    NavigableMap<Integer, String> opinions = new TreeMap<>(Map.of(0, opinion));
    while (opinions.size() < ranks()) {
      Letter letter = forCommand.take();
      opinions.put(letter.peer, letter.note.text);
    }
    String decision = decide.apply(List.copyOf(opinions.values()));
    for (int peer = 1; peer < ranks(); peer++) {
      post(peer, new Note(Kind.DECISION, 0, false, decision));
    }
    return decision;
  }

  /**
   * Runs this rank's part of the command, and returns the job's exit status. On rank 0, {@code
   * print} gets the job's one ending first.
   */
  public int run(Supplier<Ending> command, Consumer<Ending> print) {
    Transport network = transport;
    if (network == null) {
      Ending ending = command.get();
      print.accept(ending);
      return ending.status();
    }
    listen(network, Arena.ofAuto().allocate(NOTE_BYTES));
    Thread.ofPlatform()
        .name("heddle-command")
        .daemon()
        .uncaughtExceptionHandler(
            (_, thrown) -> report(new Ending(1, "", thrown.toString(), false)))
        .start(() -> report(command.get()));
    while (exit == null) {
      advance(network);
      if (rank() == 0 && (endings.size() == ranks() || isOver(firstFailureNanos))) {
        conclude(print);
      }
    }
    Note last = exit;
    for (long start = System.nanoTime(); (sending > 0 || !outgoing.isEmpty()) && !isOver(start); ) {
      advance(network);
    }
    if (last.flag) {
      network.close();
    } else {
      network.abandon();
    }
    return last.status;
  }

  private static boolean isOver(@Nullable Long graceStartNanos) {
    return graceStartNanos != null && System.nanoTime() - graceStartNanos > GRACE.toNanos();
  }

  private void report(Ending ending) {
    output = ending.output();
    post(0, new Note(Kind.ENDED, ending.status(), ending.knockOn(), ending.complaint()));
  }

  private void post(int peer, Note note) {
    outgoing.add(new Letter(peer, note));
    LockSupport.unpark(listener);
  }

  private void advance(Transport network) {
    for (Letter letter = outgoing.poll(); letter != null; letter = outgoing.poll()) {
      sending++;
      network.send(letter.peer, 0, letter.note.encode(), () -> sending--);
    }
    if (!network.poll()) {
      LockSupport.parkNanos(this, NAP_NANOS);
    }
  }

  private void listen(Transport network, MemorySegment buffer) {
    network.receive(
        Transport.ANY_RANK,
        0,
        buffer,
        (source, bytes) -> {
          Note note = Note.decode(buffer.asSlice(0, bytes).toArray(JAVA_BYTE));
          switch (note.kind) {
            case OPINION, DECISION -> forCommand.add(new Letter(source, note));
            case EXIT -> exit = note;
            case ENDED -> {
              endings.put(source, note);
              if (note.status != 0 && firstFailureNanos == null) {
                firstFailureNanos = System.nanoTime();
              }
            }
          }
          listen(network, buffer);
        });
  }

  private void conclude(Consumer<Ending> print) {
    Map.Entry<Integer, Note> best =
        endings.entrySet().stream()
            .filter(ending -> ending.getValue().status != 0)
            .min(Comparator.comparing(ending -> ending.getValue().flag))
            .orElseGet(endings::firstEntry);
    int chosen = best.getKey();
    Note note = best.getValue();
    print.accept(
        chosen == 0
            ? new Ending(note.status, output, note.text, note.flag)
            : new Ending(note.status, "", "rank " + chosen + ": " + note.text, note.flag));
    Note last = new Note(Kind.EXIT, note.status, endings.size() == ranks(), "");
    for (int peer = 1; peer < ranks(); peer++) {
      post(peer, last);
    }
    exit = last;
  }
}
