package dev.heddle.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.heddle.cli.LocalRank.Line;
import dev.heddle.cli.ranks.Launcher;
import dev.heddle.machine.Settings;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.Reader;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import picocli.CommandLine;

/**
 * Runs the command at hand again, as ranks on this host, and stands in for them.
 *
 * <p>Nothing of the user's passes through the MPI launcher, which takes some arguments for its own,
 * gives up on a long standard input, and mixes banners into the output. Each {@link LocalRank}
 * connects to a socket in a private folder instead, and says what the connection is for, and its
 * rank. Three kinds carry the standard streams. The fourth is the lifeline:
 *
 * <ul>
 *   <li>The parent writes the arguments, and nothing more. When the line closes, the rank exits. So
 *       no rank outlives the parent, even one that was killed outright.
 *   <li>The rank writes its exit status as its last act. If the line closes without, it has died.
 * </ul>
 *
 * <p>All fields but {@code stopping} and {@code over} belong to the thread that calls {@link #run}.
 */
final class LocalRanks {
  private static final Duration EXIT_LIMIT = Duration.ofSeconds(3);
  private static final String LOG = "launcher.log";

  /** A name for one of this process's descriptors, such as a shell makes of {@code <(...)}. */
  private static final Pattern DESCRIPTOR =
      Pattern.compile("(--[a-z-]+=|)/(?:dev|dev/fd|proc/self/fd)/([0-9]+|stdin|stdout|stderr)");

  private static final List<String> STREAMS = List.of("stdin", "stdout", "stderr");

  private final CommandLine command;
  private final boolean verbose;
  private final List<Integer> dead = new ArrayList<>();
  private final List<Thread> relays = new ArrayList<>();
  private int finished;
  private int status;

  /** Set by the shutdown hook, after which the ranks' deaths are no news. */
  private volatile boolean stopping;

  private final CompletableFuture<Boolean> over = new CompletableFuture<>();

  /** If {@code verbose}, a failure also shows all that the launcher printed. */
  LocalRanks(CommandLine command, boolean verbose) {
    this.command = command;
    this.verbose = verbose;
  }

  /** Returns the job's exit status, or throws if it ended with no rank able to say why. */
  int run(int ranks) throws IOException, InterruptedException {
    Launcher launcher = Launcher.find(Settings.load());
    Path socket = Files.createTempDirectory("heddle-ranks").resolve("socket");
    Path log = Files.createFile(socket.resolveSibling(LOG));
    try (var server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        var selector = Selector.open();
        var logged = Files.newInputStream(log)) {
      server.bind(UnixDomainSocketAddress.of(socket), 4 * ranks).configureBlocking(false);
      server.register(selector, SelectionKey.OP_ACCEPT);
      Process job =
          launcher
              .ranksOf(ranks, LocalRank.class, socket.toString())
              .redirectErrorStream(true)
              .redirectOutput(log.toFile())
              .start();
      job.getOutputStream().close();
      supervise(job, server, selector);
      List<String> printed =
          new String(logged.readAllBytes(), UTF_8)
              .lines()
              .filter(line -> !line.startsWith("WARNING: Using incubator modules"))
              .toList();
      boolean succeeded = status == 0 && finished == ranks;
      if (succeeded || verbose) {
        printed.forEach(command.getErr()::println);
      }
      if (succeeded || status != 0) {
        return status;
      }
      if (stopping) {
        return CommandLine.ExitCode.SOFTWARE;
      }
      throw new IOException(explainDeath(launcher, job.waitFor(), printed));
    } finally {
      deleteFolderOf(socket);
      over.complete(true);
    }
  }

  /** Serves the ranks until the job is over, and leaves none of its processes. */
  private void supervise(Process job, ServerSocketChannel server, Selector selector)
      throws IOException, InterruptedException {
    Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(selector), "heddle-stop-ranks"));
    var _ = job.onExit().thenRun(selector::wakeup);
    try {
      while (dead.isEmpty() && !stopping) {
        boolean running = job.isAlive();
        if ((running ? selector.select() : selector.selectNow()) == 0 && !running) {
          break;
        }
        for (SelectionKey key : selector.selectedKeys()) {
          if (key.attachment() instanceof Integer rank) {
            hear(rank, key);
          } else {
            admit(server.accept(), selector);
          }
        }
        selector.selectedKeys().clear();
      }
    } finally {
      List<ProcessHandle> processes = new ArrayList<>(job.descendants().toList());
      for (SelectionKey key : selector.keys()) {
        key.channel().close();
      }
      selector.selectNow(); // Completes the closing.
      if (!job.waitFor(EXIT_LIMIT)) {
        processes.addAll(job.descendants().toList());
        processes.add(job.toHandle());
      }
      processes.forEach(ProcessHandle::destroyForcibly);
      for (Thread relay : relays) {
        relay.join();
      }
    }
  }

  /** Holds up the JVM's exit until the ranks are gone, unless their output blocks for good. */
  private void stop(Selector selector) {
    stopping = true;
    selector.wakeup();
    over.completeOnTimeout(true, 2 * EXIT_LIMIT.toSeconds(), TimeUnit.SECONDS).join();
  }

  private void admit(SocketChannel channel, Selector selector) throws IOException {
    try {
      var hello = new DataInputStream(Channels.newInputStream(channel));
      Line line = Line.valueOf(hello.readUTF());
      int rank = hello.readInt();
      switch (line) {
        case LIFE -> {
          sendArguments(new DataOutputStream(Channels.newOutputStream(channel)));
          channel.configureBlocking(false).register(selector, SelectionKey.OP_READ, rank);
        }
        case INPUT -> Thread.ofPlatform().daemon().start(() -> feed(channel));
        case OUTPUT -> relay(channel, command.getOut());
        case ERROR -> relay(channel, command.getErr());
      }
    } catch (IOException diedMeanwhile) {
      channel.close(); // Its lifeline or the launcher will tell.
    }
  }

  private void sendArguments(DataOutputStream rank) throws IOException {
    List<String> arguments = command.getParseResult().originalArgs();
    rank.writeInt(arguments.size());
    for (String argument : arguments) {
      byte[] text = seenFromElsewhere(argument).getBytes(UTF_8);
      rank.writeInt(text.length);
      rank.write(text);
    }
  }

  private static String seenFromElsewhere(String argument) {
    Matcher name = DESCRIPTOR.matcher(argument);
    if (!name.matches()) {
      return argument;
    }
    int stream = STREAMS.indexOf(name.group(2));
    return "%s/proc/%d/fd/%s"
        .formatted(
            name.group(1), ProcessHandle.current().pid(), stream < 0 ? name.group(2) : stream);
  }

  private void hear(int rank, SelectionKey key) throws IOException {
    ByteBuffer word = ByteBuffer.allocate(1);
    int read;
    try {
      read = ((SocketChannel) key.channel()).read(word);
    } catch (IOException reset) {
      read = -1;
    }
    if (read < 0) {
      dead.add(rank);
    } else if (read > 0) {
      finished++;
      status = Math.max(status, word.get(0));
      key.interestOps(0);
    }
  }

  private static void feed(SocketChannel rank) {
    try (OutputStream to = Channels.newOutputStream(rank)) {
      System.in.transferTo(to);
    } catch (IOException e) {
      // The rank has stopped reading, or will complain that its input ends early.
    }
  }

  private void relay(SocketChannel rank, PrintWriter to) {
    Runnable copy =
        () -> {
          try (Reader from = Channels.newReader(rank, UTF_8)) {
            char[] text = new char[8192];
            for (int length = from.read(text); length >= 0; length = from.read(text)) {
              to.write(text, 0, length);
              to.flush();
            }
          } catch (IOException reset) {
            // The rank has died, which its lifeline tells.
          }
        };
    relays.add(Thread.ofPlatform().name("heddle-relay").daemon().start(copy));
  }

  private String explainDeath(Launcher launcher, int launcherStatus, List<String> printed) {
    String more = verbose ? "" : " (--stack-trace shows what MPI printed)";
    if (!dead.isEmpty()) {
      // Of several deaths seen at once, all but one are the launcher's doing.
      String who = dead.size() == 1 ? "rank " + dead.getFirst() : "a rank";
      return who + " was killed or crashed, so the job was stopped" + more;
    }
    String gist =
        printed.stream()
            .map(String::strip)
            .filter(line -> !line.matches("[-=*]*"))
            .limit(2)
            .collect(Collectors.joining(" "));
    return "%s ended with status %d before the ranks were done%s"
        .formatted(launcher.program(), launcherStatus, gist.isEmpty() ? "" : ": " + gist + more);
  }

  /** Deletes the private folder, as far as no other process of the job has. */
  static void deleteFolderOf(Path socket) {
    for (Path file : List.of(socket, socket.resolveSibling(LOG), socket.resolveSibling(""))) {
      var _ = file.toFile().delete();
    }
  }
}
