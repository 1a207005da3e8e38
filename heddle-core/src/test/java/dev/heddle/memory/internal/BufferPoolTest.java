package dev.heddle.memory.internal;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.testkit.Seeds;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.LongPredicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class BufferPoolTest {
  private static final long NO_CEILING = Long.MAX_VALUE;

  @AutoClose private final BufferPool pool = new BufferPool(4, Long.MAX_VALUE);
  private final ScopeMemory scope = pool.openScope();

  private Buffer allocate(long bytes, int worker) {
    return pool.tryAllocate(scope, bytes, -1, worker, NO_CEILING);
  }

  @Test
  void everySizeIsRoundedUpByAtMostAnEighthOrALine() {
    for (long bytes = 0; bytes < 40_000; bytes++) {
      long charge = BufferPool.chargeFor(bytes);
      if (charge < bytes || charge % 64 != 0 || charge > bytes + Math.max(64, bytes / 8)) {
        throw new AssertionError(bytes + " bytes are charged as " + charge);
      }
    }
    assertThat(BufferPool.chargeFor(1_000_001)).isEqualTo(1_000_064);
  }

  @Test
  void buffersNeverOverlapAndTheCountIsExact() {
    allocateAndReleaseAtRandom();
  }

  private void allocateAndReleaseAtRandom() {
    SplittableRandom random = Seeds.random("pool model");
    List<Buffer> live = new ArrayList<>();
    long used = 0;
    long peak = 0;
    for (int step = 0; step < 40_000; step++) {
      int worker = random.nextInt(-1, 4);
      boolean growing = step / 5_000 % 2 == 0;
      if (live.isEmpty() || random.nextInt(10) < (growing ? 7 : 3)) {
        int bytes = random.nextInt(1 << random.nextInt(17));
        Buffer buffer = allocate(bytes, worker);
        assertThat(buffer.segment().byteSize()).isEqualTo(BufferPool.chargeFor(bytes));
        stamp(buffer);
        live.add(buffer);
        used += buffer.segment().byteSize();
      } else {
        Collections.swap(live, random.nextInt(live.size()), live.size() - 1);
        used -= live.getLast().segment().byteSize();
        checkAndRelease(live.removeLast(), worker);
      }
      peak = Math.max(peak, used);
      assertThat(pool.usedBytes()).isEqualTo(used);
    }
    assertThat(pool.peakBytes()).isBetween(peak - 4 * (128 << 10), peak);
  }

  /** Marks each line with the buffer's identity, after checking that a pristine one is blank. */
  private static void stamp(Buffer buffer) {
    MemorySegment segment = buffer.segment();
    for (long at = 0; at < segment.byteSize(); at += 64) {
      if (segment.address() % 64 != 0 || (buffer.isPristine() && segment.get(JAVA_LONG, at) != 0)) {
        throw new AssertionError(segment + " is misaligned, or used though pristine");
      }
      segment.set(JAVA_LONG, at, System.identityHashCode(buffer) | (1L << 40));
    }
  }

  private void checkAndRelease(Buffer buffer, int worker) {
    for (long at = 0; at < buffer.segment().byteSize(); at += 64) {
      if ((int) buffer.segment().get(JAVA_LONG, at) != System.identityHashCode(buffer)) {
        throw new AssertionError(buffer.segment() + " was overwritten");
      }
    }
    pool.release(buffer, worker);
  }

  @Test
  void aCeilingRefusesOnlyWhatWouldPassIt() {
    List<Buffer> first =
        IntStream.range(0, 16).mapToObj(i -> pool.tryAllocate(scope, 64, -1, i % 4, 1024)).toList();
    assertThat(first).doesNotContainNull();
    assertThat(pool.tryAllocate(scope, 1, -1, 0, 1024)).isNull();

    IntStream.range(0, 8).forEach(i -> pool.release(first.get(i), i % 4));
    assertThat(pool.tryAllocate(scope, 64, -1, 0, 512)).as("though the worker has credit").isNull();
    assertThat(pool.tryAllocate(scope, Long.MAX_VALUE, -1, 0, NO_CEILING)).isNull();
    assertThat(pool.tryAllocate(scope, 512, -1, 1, 1024)).as("from the credit of all").isNotNull();
    assertThat(pool.peakBytes()).isEqualTo(1024);
  }

  @Test
  @Timeout(60)
  void racingWorkersThatPassBuffersAroundStayUnderTheCeiling() {
    long ceiling = 200_000;
    SplittableRandom seeds = Seeds.random("pool race");
    AtomicReferenceArray<Buffer> exchange = new AtomicReferenceArray<>(64);
    AtomicLong held = new AtomicLong();
    List<CompletableFuture<Void>> threads = new ArrayList<>();
    for (int id = -1; id < 4; id++) {
      int worker = id;
      SplittableRandom random = seeds.split();
      Runnable work =
          () -> {
            for (int step = 0; step < 60_000; step++) {
              Buffer mine =
                  pool.tryAllocate(
                      scope, random.nextInt(1 << random.nextInt(17)), -1, worker, ceiling);
              if (mine != null) {
                assertThat(held.addAndGet(mine.segment().byteSize())).isLessThanOrEqualTo(ceiling);
                stamp(mine);
              }
              Buffer theirs = exchange.getAndSet(random.nextInt(exchange.length()), mine);
              if (theirs != null) {
                held.addAndGet(-theirs.segment().byteSize());
                checkAndRelease(theirs, worker);
              }
            }
          };
      threads.add(CompletableFuture.runAsync(work, task -> new Thread(task).start()));
    }
    threads.forEach(CompletableFuture::join);

    assertThat(pool.usedBytes()).isEqualTo(held.get());
    assertThat(pool.peakBytes()).isLessThanOrEqualTo(ceiling);
  }

  @Test
  void aMillionShortLivedBuffersThatChangeWorkersNeedLittleMemory() {
    for (int i = 0; i < 1_000_000; i++) {
      pool.release(allocate(16 + i % 3 * 100, 0), 1);
    }

    assertThat(pool.usedBytes()).isZero();
    assertThat(pool.residentBytes()).isLessThan(1 << 20);
  }

  @Test
  void thousandsOfDifferentSizesWasteLittle() {
    SplittableRandom random = Seeds.random("pool sizes");
    long asked = 0;
    while (asked < 1500L << 20) {
      long bytes = (long) Math.pow(2, random.nextDouble(6, 22));
      assertThat(allocate(bytes, random.nextInt(4))).isNotNull();
      asked += bytes;
    }

    assertThat(pool.usedBytes()).isLessThan(asked + asked / 200);
    assertThat(pool.residentBytes()).isLessThan(asked + (4 << 20) + asked / 100);
  }

  @Test
  void memoryFreedAtOneSizeServesAnother() {
    long total = 48 << 20;
    for (int bytes : new int[] {512, 3 << 20, 4_000, 40 << 20, 100_000, 1_000}) {
      List<Buffer> buffers = new ArrayList<>();
      while (pool.usedBytes() + bytes <= total) {
        buffers.add(allocate(bytes, 0));
      }
      assertThat(pool.residentBytes()).as("at %d bytes", bytes).isLessThan(total * 7 / 4);
      buffers.forEach(buffer -> pool.release(buffer, 0));
    }
  }

  @Test
  void aClosedScopesPagesServeTheNextAsZeros() {
    List<Buffer> first = List.of(allocate(3 << 20, 0), allocate(100, 0), allocate(1 << 20, 0));
    MemorySegment kept = first.getFirst().segment().fill((byte) 7);
    first.forEach(buffer -> pool.release(buffer, 0));
    scope.close();
    long resident = pool.residentBytes();

    Buffer next = pool.tryAllocate(pool.openScope(), 3 << 20, -1, 0, NO_CEILING);

    assertThat(kept.scope().isAlive()).isFalse();
    assertThat(next.segment().address()).isEqualTo(kept.address());
    assertThat(next.isPristine()).isTrue();
    assertThat(next.segment().mismatch(MemorySegment.ofArray(new byte[3 << 20]))).isEqualTo(-1);
    assertThat(pool.residentBytes()).isEqualTo(resident);
  }

  @Test
  void aBufferThatIsStillLentOutOutlivesItsScope() {
    Buffer late = allocate(1 << 20, 0);
    MemorySegment segment = late.segment().fill((byte) 7);

    scope.close();
    assertThat(segment.get(JAVA_LONG, 0)).isEqualTo(0x0707070707070707L);
    assertThatThrownBy(() -> allocate(64, 0)).hasMessageContaining("closed");

    pool.release(late, -1);
    assertThat(segment.scope().isAlive()).isFalse();
  }

  @Test
  void memoryThatANativeCallIsUsingPassesToNobody() throws Exception {
    Buffer buffer = allocate(1 << 20, 0);
    MemorySegment kept = buffer.segment();
    pool.release(buffer, 0);
    Pipe pipe = Pipe.open();
    try (var sink = pipe.sink();
        var source = pipe.source()) {
      var writer = new FutureTask<>(() -> sink.write(kept.asByteBuffer()));
      Thread.ofPlatform().daemon().start(writer);
      // The pipe holds much less than the segment, so the write is now under way.
      assertThat(source.read(ByteBuffer.allocate(1))).isOne();

      scope.close();
      Buffer next = pool.tryAllocate(pool.openScope(), 1 << 20, -1, 0, NO_CEILING);

      assertThat(next.segment().asOverlappingSlice(kept)).isEmpty();
      for (var rest = ByteBuffer.allocate((1 << 20) - 1); rest.hasRemaining(); ) {
        source.read(rest);
      }
      assertThat(writer.get(60, TimeUnit.SECONDS)).isEqualTo(1 << 20);
    }
  }

  @Test
  void tinyScopesShareArenas() {
    Set<MemorySegment.Scope> arenas = new HashSet<>();
    for (int i = 0; i < 20_000; i++) {
      try (ScopeMemory tiny = pool.openScope()) {
        Buffer buffer = pool.tryAllocate(tiny, 1000, -1, 0, NO_CEILING);
        assertThat(buffer.segment().get(JAVA_LONG, 0)).isZero();
        arenas.add(buffer.segment().fill((byte) 1).scope());
        pool.release(buffer, 0);
      }
    }

    assertThat(arenas).hasSizeLessThan(40);
    assertThat(pool.residentBytes()).isLessThanOrEqualTo(4 << 20);
  }

  @Test
  void thousandsOfOpenScopesTakeTurnsUnderASmallLimit() {
    try (BufferPool small = new BufferPool(1, 1 << 20)) {
      for (int i = 0; i < 1_000; i++) {
        ScopeMemory open = small.openScope();
        assertThat(small.tryAllocate(open, 64, -1, 0, NO_CEILING)).isNotNull();
        // Enough turns for the worker to get a cache, in which the last buffer stays.
        for (int turn = 0; turn < 40; turn++) {
          small.release(small.tryAllocate(open, 800_000, -1, 0, NO_CEILING), 0);
        }
      }

      assertThat(small.residentBytes()).isLessThan((4 << 20) + 1_000 * PageSizes.small());
    }
  }

  @Test
  void buffersThatKeepTooManyPagesCauseARefusalUntilTheyAreReleased() {
    long limit = 32 << 20;
    try (BufferPool small = new BufferPool(1, limit)) {
      ScopeMemory open = small.openScope();
      List<Buffer> all = new ArrayList<>();
      while (small.usedBytes() < limit) {
        all.add(small.tryAllocate(open, 1024, -1, -1, NO_CEILING));
      }
      IntStream.range(0, all.size())
          .filter(i -> i % 4 != 0)
          .forEach(i -> small.release(all.get(i), -1));

      assertThat(small.tryAllocate(open, limit / 2, -1, 0, NO_CEILING)).isNull();
      assertThat(small.usedBytes()).isEqualTo(limit / 4);

      IntStream.range(0, all.size())
          .filter(i -> i % 4 == 0 && i % 64 != 0)
          .forEach(i -> small.release(all.get(i), -1));
      assertThat(small.tryAllocate(open, limit / 2, -1, 0, NO_CEILING)).isNotNull();
    }
  }

  @Test
  @Timeout(120)
  void racingScopesUnderATightLimitSeeOnlyTheirOwnBytes() {
    long limit = 8 << 20;
    SplittableRandom seeds = Seeds.random("scope race");
    try (BufferPool small = new BufferPool(4, limit)) {
      List<CompletableFuture<Void>> threads = new ArrayList<>();
      for (int id = 0; id < 4; id++) {
        int worker = id;
        SplittableRandom random = seeds.split();
        Runnable work =
            () -> IntStream.range(0, 60).forEach(_ -> liveOneScope(small, worker, random));
        threads.add(CompletableFuture.runAsync(work, task -> new Thread(task).start()));
      }
      threads.forEach(CompletableFuture::join);

      assertThat(small.usedBytes()).isZero();
    }
  }

  private static void liveOneScope(BufferPool pool, int worker, SplittableRandom random) {
    long mark = random.nextLong() | 1;
    int largest = random.nextInt(8, 23);
    Buffer[] live = new Buffer[16];
    try (ScopeMemory scope = pool.openScope()) {
      for (int step = 0; step < 100 + live.length; step++) {
        int slot = step < 100 ? random.nextInt(live.length) : step - 100;
        if (live[slot] != null) {
          replaceMarks(live[slot], seen -> seen == mark, mark);
          pool.release(live[slot], worker);
        }
        int bytes = random.nextInt(1 << random.nextInt(largest - 4, largest));
        Buffer buffer = step < 100 ? pool.tryAllocate(scope, bytes, -1, worker, NO_CEILING) : null;
        if (buffer != null) {
          replaceMarks(buffer, seen -> seen == 0 || (seen == mark && !buffer.isPristine()), mark);
        }
        live[slot] = buffer;
        assertThat(pool.residentBytes()).isLessThan(pool.limitBytes() * 9 / 8 + (3 << 20));
      }
    }
  }

  private static void replaceMarks(Buffer buffer, LongPredicate expected, long mark) {
    for (long at = 0; at < buffer.segment().byteSize(); at += 64) {
      if (!expected.test(buffer.segment().get(JAVA_LONG, at))) {
        throw new AssertionError(buffer.segment() + " has foreign or lost bytes at " + at);
      }
      buffer.segment().set(JAVA_LONG, at, mark);
    }
  }

  @Test
  void aFailedAllocationIsNotCharged() {
    assertThatThrownBy(() -> allocate(1L << 59, 0)).isInstanceOf(OutOfMemoryError.class);
    assertThatThrownBy(() -> pool.tryAllocate(scope, 8, 999, 0, NO_CEILING))
        .hasMessageContaining("node 999");

    assertThat(pool.usedBytes()).isZero();
  }

  @Test
  void misuseIsAnExceptionNotACrash() {
    Buffer buffer = allocate(64, 0);
    pool.close();

    assertThat(pool.residentBytes()).isZero();
    assertThatThrownBy(() -> buffer.segment().get(JAVA_LONG, 0))
        .isInstanceOf(IllegalStateException.class);
    assertThatThrownBy(() -> allocate(64, 0)).hasMessageContaining("closed");
    pool.release(buffer, 0);
    assertThatThrownBy(() -> pool.release(buffer, 0)).hasMessageContaining("twice");
  }
}
