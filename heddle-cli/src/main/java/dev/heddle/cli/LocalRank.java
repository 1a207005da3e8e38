package dev.heddle.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.heddle.cluster.spi.Launch;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The main class of a rank that {@link LocalRanks} started, where the protocol is described. */
public final class LocalRank {
  /** What a connection to the parent is for. */
  enum Line {
    LIFE,
    INPUT,
    OUTPUT,
    ERROR
  }

  private static final int EXIT_LIMIT_SECONDS = 1;

  private final Path socket;
  private final int rank = Launch.current().rank();

  private LocalRank(Path socket) {
    this.socket = socket;
  }

  /** Runs the command of the process that listens at the socket named by the one argument. */
  public static void main(String[] arguments) {
    var self = new LocalRank(Path.of(arguments[0]));
    try {
      System.exit(self.run());
    } catch (IOException parentIsGone) {
      self.giveUp();
    }
  }

  private int run() throws IOException {
    SocketChannel life = connect(Line.LIFE);
    var fromParent = new DataInputStream(Channels.newInputStream(life));
    String[] arguments = new String[fromParent.readInt()];
    for (int n = 0; n < arguments.length; n++) {
      arguments[n] = new String(fromParent.readNBytes(fromParent.readInt()), UTF_8);
    }
    Thread.ofPlatform().name("heddle-lifeline").daemon().start(() -> watch(fromParent));
    System.setErr(new PrintStream(Channels.newOutputStream(connect(Line.ERROR)), true, UTF_8));
    OutputStream output = OutputStream.nullOutputStream();
    if (rank == 0) {
      System.setIn(new ParentsInput());
      output = Channels.newOutputStream(connect(Line.OUTPUT));
    }
    int status = Main.runProcess(output, arguments);
    Channels.newOutputStream(life).write(status);
    return status;
  }

  private SocketChannel connect(Line line) throws IOException {
    SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(socket));
    var hello = new DataOutputStream(Channels.newOutputStream(channel));
    hello.writeUTF(line.name());
    hello.writeInt(rank);
    return channel;
  }

  private void watch(InputStream life) {
    try {
      life.transferTo(OutputStream.nullOutputStream());
    } catch (IOException reset) {
      // That is an end too.
    }
    giveUp();
  }

  /** Lets shutdown hooks discard drafts, but does not wait for an MPI that waits for the dead. */
  private void giveUp() {
    LocalRanks.deleteFolderOf(socket);
    CompletableFuture.delayedExecutor(EXIT_LIMIT_SECONDS, TimeUnit.SECONDS)
        .execute(() -> Runtime.getRuntime().halt(1));
    System.exit(1);
  }

  /** Connects at the first read, so that the parent leaves its input alone unless it is wanted. */
  private final class ParentsInput extends InputStream {
    // Guarded by this.
    private @Nullable InputStream input;

    private synchronized InputStream input() throws IOException {
      if (input == null) {
        input = Channels.newInputStream(connect(Line.INPUT));
      }
      return input;
    }

    @Override
    public int read() throws IOException {
      return input().read();
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      return input().read(into, offset, length);
    }
  }
}
