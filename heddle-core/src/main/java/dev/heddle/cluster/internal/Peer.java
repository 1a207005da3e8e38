package dev.heddle.cluster.internal;

import dev.heddle.cluster.ClusterException;

/**
 * The credits and the traffic between this rank and one other. Guarded by the messenger's lock.
 *
 * <p>There are two windows in each direction. A <i>message</i> credit returns when the handler has
 * run; without one, a message waits at the sender. <i>Push</i> credits, in bytes, return when the
 * payload has been moved or discarded; without them, a payload is offered instead. With one window
 * for both, payloads that wait for memory would block the messages that free it.
 *
 * <p>Every frame carries the totals returned so far, so frames may arrive in any order.
 */
final class Peer {
  static final int MESSAGE_WINDOW = 64;
  static final int PUSH_WINDOW_BYTES = 256 << 10;
  static final int MAX_PUSH_BYTES = 8 << 10;

  /** Stands for the objects around a held payload, however small it is. */
  private static final int LEAST_CHARGE_BYTES = 256;

  private static final class Window {
    final String unit;
    final int size;

    // Towards the peer.
    long spent;
    long regained;

    // From the peer.
    long arrived;
    long returned;
    long announced;

    Window(String unit, int size) {
      this.unit = unit;
      this.size = size;
    }

    boolean trySpend(long amount) {
      boolean fits = spent + amount - regained <= size;
      spent += fits ? amount : 0;
      return fits;
    }

    void regain(long total) {
      if (total < 0 || total > spent) {
        throw new ClusterException("it returns credit for " + total + " of " + spent + " " + unit);
      }
      regained = Math.max(regained, total);
    }

    void arrive(long amount) {
      arrived += amount;
      if (arrived - announced > size) {
        throw new ClusterException("it exceeds its credit of " + size + " " + unit);
      }
    }

    long announce() {
      announced = returned;
      return announced;
    }

    boolean isDue() {
      return returned - announced >= size / 2;
    }
  }

  private final Window messages = new Window("messages", MESSAGE_WINDOW);
  private final Window pushes = new Window("pushed bytes", PUSH_WINDOW_BYTES);

  // For the Watch. Heartbeats are not counted.
  long framesSent;
  long framesConfirmed;
  long framesReceived;

  /** The payloads that this rank is pulling from the other. */
  int pulls;

  final Pace pace = new Pace();

  /** Tells whether something is under way that a dead link would hold up for good. */
  boolean isAwaited() {
    return framesSent > framesConfirmed || pulls > 0;
  }

  boolean trySpendMessage() {
    return messages.trySpend(1);
  }

  boolean trySpendPush(long bytes) {
    return bytes <= MAX_PUSH_BYTES && pushes.trySpend(charge(bytes));
  }

  void messageArrived(long pushedBytes) {
    if (pushedBytes > MAX_PUSH_BYTES) {
      throw new ClusterException("it pushes " + pushedBytes + " bytes at once");
    }
    messages.arrive(1);
    pushes.arrive(charge(pushedBytes));
  }

  void messageHandled() {
    messages.returned++;
  }

  void payloadReleased(long pushedBytes) {
    pushes.returned += charge(pushedBytes);
  }

  /** Tells whether so much credit is owed that it should not wait for another frame. */
  boolean isCreditDue() {
    return messages.isDue() || pushes.isDue();
  }

  void writeCredits(Encoder out) {
    out.writeLong(messages.announce());
    out.writeLong(pushes.announce());
  }

  void readCredits(Decoder in) {
    messages.regain(in.readLong());
    pushes.regain(in.readLong());
  }

  private static long charge(long bytes) {
    return bytes == 0 ? 0 : Math.max(bytes, LEAST_CHARGE_BYTES);
  }
}
