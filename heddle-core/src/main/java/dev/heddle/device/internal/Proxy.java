package dev.heddle.device.internal;

import static dev.heddle.device.internal.Window.INT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Carries a kernel's puts, gets and signals to the members whose windows it cannot reach, and
 * serves theirs. One thread {@linkplain #forward forwards}, while one at a time {@linkplain
 * #receive receives}.
 *
 * <pre>
 *   a slot of the ring    turn, kind, member, length (ints), offset (long); data from byte 64
 *   an item of a packet   kind, length, ticket (ints), offset (long); data, unless it is a get
 * </pre>
 *
 * <p>Blocks draw tickets, and ticket {@code t} uses slot {@code t % SLOTS}. The slot's turn, always
 * stored with release and loaded with acquire, says whose it is. With {@code base = 4 * (t - t %
 * SLOTS)}:
 *
 * <ol>
 *   <li>At {@code base} it is the block's, which fills it and adds 1.
 *   <li>The proxy sends the request. That frees the slot of a put or a signal.
 *   <li>For a get, the proxy later fills in the answer and adds 1; the block reads and frees it.
 *   <li>Freeing sets the base of ticket {@code t + SLOTS}.
 * </ol>
 *
 * <p>Requests leave in ticket order and packets arrive in order, so a signal, whose last word is
 * stored with release, shows after the puts before it. Serving needs no slot, so full rings cannot
 * wait for each other. Neither a slot nor a packet is trusted: a kernel can write over its ring.
 */
final class Proxy {
  private static final int SLOTS = 64;
  private static final int KIND = 4;
  private static final int MEMBER = 8;
  private static final int LENGTH = 12;
  private static final int OFFSET = 16;
  private static final int DATA = 64;
  private static final int DATA_BYTES = 8192;
  private static final int SLOT_BYTES = DATA + DATA_BYTES;
  private static final int ITEM_BYTES = 20;
  static final long RING_BYTES = (long) SLOTS * SLOT_BYTES;

  private static final int PUT = 1;
  private static final int SIGNAL = 2;
  private static final int GET = 3;
  private static final int ANSWER = 4;

  /** An item with its data, which for a get is empty. */
  private record Item(int kind, int length, int ticket, long offset, MemorySegment data) {}

  private record Asked(int member, int ticket, int length) {}

  private final Window window;
  private final MemorySegment ring;
  private final int members;

  /** By slot. Set by the forwarder before it sends a get, and taken by the receiver. */
  private final AtomicReferenceArray<@Nullable Asked> asked = new AtomicReferenceArray<>(SLOTS);

  /** The forwarder's. */
  private int nextTicket;

  Proxy(Window window, int members) {
    this.window = window;
    this.ring = window.ring();
    this.members = members;
  }

  static void define(Map<String, Number> numbers) {
    numbers.putAll(Map.of("SLOTS", SLOTS, "SLOT_BYTES", SLOT_BYTES, "DATA_BYTES", DATA_BYTES));
    numbers.putAll(Map.of("SLOT_KIND", KIND, "SLOT_MEMBER", MEMBER, "SLOT_LENGTH", LENGTH));
    numbers.putAll(Map.of("SLOT_OFFSET", OFFSET, "SLOT_DATA", DATA));
    numbers.putAll(Map.of("SEND_PUT", PUT, "SEND_SIGNAL", SIGNAL, "SEND_GET", GET));
  }

  /**
   * Sends all posted requests, in one packet for each member, and tells whether there were any.
   *
   * @throws RuntimeException if a request makes no sense
   */
  boolean forward(Seat seat) {
    if (!isPosted(nextTicket)) {
      return false;
    }
    Map<Integer, List<Item>> byMember = new HashMap<>();
    // No slot is freed meanwhile, so this ends within one lap.
    for (; isPosted(nextTicket); nextTicket++) {
      MemorySegment slot = slotOf(nextTicket);
      int kind = slot.get(JAVA_INT, KIND);
      int member = Objects.checkIndex(slot.get(JAVA_INT, MEMBER), members);
      int length = slot.get(JAVA_INT, LENGTH);
      long offset = slot.get(JAVA_LONG, OFFSET);
      check(kind >= PUT && kind <= GET && length <= DATA_BYTES, "a request is damaged");
      MemorySegment _ = window.exposed(offset, length);
      MemorySegment data = slot.asSlice(DATA, kind == GET ? 0 : length);
      if (kind == GET) {
        asked.set(nextTicket & (SLOTS - 1), new Asked(member, nextTicket, length));
      }
      byMember
          .computeIfAbsent(member, _ -> new ArrayList<>())
          .add(new Item(kind, length, nextTicket, offset, data));
    }
    byMember.forEach(
        (member, items) -> {
          MemorySegment packet = pack(items);
          for (Item item : items) {
            if (item.kind != GET) {
              INT.setRelease(slotOf(item.ticket), 0L, baseOf(item.ticket + SLOTS));
            }
          }
          seat.send(member, packet);
        });
    return true;
  }

  /**
   * Carries out a member's packet, and returns the packet that answers its gets, if it has any.
   *
   * @throws RuntimeException if the packet makes no sense
   */
  @Nullable MemorySegment receive(int from, MemorySegment packet) {
    List<Item> answers = new ArrayList<>();
    for (long at = 0; at < packet.byteSize(); ) {
      Item item = unpack(packet, at);
      at += ITEM_BYTES + item.data.byteSize();
      switch (item.kind) {
        case PUT -> window.exposed(item.offset, item.length).copyFrom(item.data);
        case SIGNAL -> signal(window.exposed(item.offset, item.length), item.data);
        case GET -> {
          // Copied now, since a later put of this packet may change it.
          MemorySegment data = MemorySegment.ofArray(new byte[item.length]);
          data.copyFrom(window.exposed(item.offset, item.length));
          answers.add(new Item(ANSWER, item.length, item.ticket, item.offset, data));
        }
        case ANSWER -> deliver(from, item);
        default -> check(false, "an item is of unknown kind " + item.kind);
      }
    }
    return answers.isEmpty() ? null : pack(answers);
  }

  private static void signal(MemorySegment target, MemorySegment data) {
    long last = data.byteSize() - Integer.BYTES;
    MemorySegment.copy(data, 0, target, 0, last);
    INT.setRelease(target, last, data.get(JAVA_INT_UNALIGNED, last));
  }

  private void deliver(int from, Item answer) {
    Asked question = asked.getAndSet(answer.ticket & (SLOTS - 1), null);
    check(new Asked(from, answer.ticket, answer.length).equals(question), "an answer fits no get");
    MemorySegment slot = slotOf(answer.ticket);
    slot.asSlice(DATA).copyFrom(answer.data);
    INT.setRelease(slot, 0L, baseOf(answer.ticket) + 2);
  }

  private static MemorySegment pack(List<Item> items) {
    int bytes = items.stream().mapToInt(item -> ITEM_BYTES + (int) item.data.byteSize()).sum();
    MemorySegment packet = MemorySegment.ofArray(new byte[bytes]);
    long at = 0;
    for (Item item : items) {
      packet.set(JAVA_INT_UNALIGNED, at, item.kind);
      packet.set(JAVA_INT_UNALIGNED, at + 4, item.length);
      packet.set(JAVA_INT_UNALIGNED, at + 8, item.ticket);
      packet.set(JAVA_LONG_UNALIGNED, at + 12, item.offset);
      packet.asSlice(at + ITEM_BYTES).copyFrom(item.data);
      at += ITEM_BYTES + item.data.byteSize();
    }
    return packet;
  }

  private static Item unpack(MemorySegment packet, long at) {
    long left = packet.byteSize() - at - ITEM_BYTES;
    check(left >= 0, "an item is cut short");
    int kind = packet.get(JAVA_INT_UNALIGNED, at);
    int length = packet.get(JAVA_INT_UNALIGNED, at + 4);
    check(length >= 0 && length <= DATA_BYTES, "an item has a length of " + length);
    check(kind == GET || length <= left, "an item is cut short");
    return new Item(
        kind,
        length,
        packet.get(JAVA_INT_UNALIGNED, at + 8),
        packet.get(JAVA_LONG_UNALIGNED, at + 12),
        packet.asSlice(at + ITEM_BYTES, kind == GET ? 0 : length));
  }

  private boolean isPosted(int ticket) {
    return (int) INT.getAcquire(slotOf(ticket), 0L) == baseOf(ticket) + 1;
  }

  private MemorySegment slotOf(int ticket) {
    return ring.asSlice((long) (ticket & (SLOTS - 1)) * SLOT_BYTES, SLOT_BYTES);
  }

  private static int baseOf(int ticket) {
    return 4 * (ticket & -SLOTS);
  }

  private static void check(boolean holds, String otherwise) {
    if (!holds) {
      throw new IllegalArgumentException(otherwise);
    }
  }
}
