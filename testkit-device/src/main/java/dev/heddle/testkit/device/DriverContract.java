package dev.heddle.testkit.device;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heddle.device.DeviceException;
import dev.heddle.device.Grid;
import dev.heddle.device.spi.Allocation;
import dev.heddle.device.spi.DeviceInfo;
import dev.heddle.device.spi.Driver;
import dev.heddle.device.spi.Event;
import dev.heddle.device.spi.Function;
import dev.heddle.device.spi.Language;
import dev.heddle.device.spi.Pointer;
import dev.heddle.device.spi.Queue;
import dev.heddle.device.spi.Resource;
import dev.heddle.device.spi.Rows;
import dev.heddle.testkit.Seeds;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/**
 * What core relies on in a back end. A subclass says how to open the devices; the tests use the
 * first, and the second where there is one. JUnit gives each method another thread, which also
 * checks that any thread may call.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@SuppressWarnings("NullAway.Init") // Set by JUnit's lifecycle methods.
public abstract class DriverContract {
  private static final Grid ONE_THREAD = Grid.of(1, 1);
  private static final long PATIENCE_NANOS = 60_000_000_000L;
  private static final VarHandle INT = JAVA_INT.varHandle();

  private final Deque<Resource> resources = new ArrayDeque<>();
  private List<Driver> drivers = List.of();
  private Driver driver;
  private byte[] binary;
  private Arena arena;
  private Queue queue;

  /** For subclasses. */
  protected DriverContract() {}

  /** Opens the devices, or skips through {@code Requires} if the back end is missing. */
  protected abstract List<Driver> open();

  @BeforeAll
  void openDevices() {
    drivers = open();
    driver = drivers.getFirst();
    binary = compile(ContractKernels.ORDINARY);
  }

  @AfterAll
  void closeDevices() {
    drivers.forEach(Driver::close);
  }

  @BeforeEach
  @SuppressWarnings("MustBeClosedChecker") // Closed after each test.
  void openQueue() {
    arena = Arena.ofShared();
    queue = own(driver.newQueue());
  }

  @AfterEach
  void closeResources() {
    while (!resources.isEmpty()) {
      resources.pop().close();
    }
    arena.close();
  }

  @Test
  void aDeviceDescribesItself() {
    DeviceInfo info = driver.info();

    assertThat(info.name()).isNotBlank().doesNotContain("\0");
    assertThat(info.maxAllocationBytes()).isBetween(1L, info.memoryBytes());
    assertThat(driver.freeBytes()).isBetween(1L, info.memoryBytes());
    assertThat(Integer.bitCount(info.alignmentBytes())).isOne();
    assertThat(info.computeUnits()).isPositive();
    assertThat(info.warpSize()).isBetween(1, info.maxThreadsPerBlock());
    info.pciAddress()
        .ifPresent(at -> assertThat(at).matches("[0-9a-f]{4,}(:[0-9a-f]{2}){2}\\.\\d"));
    assertThat(driver.contextHandle()).isNotZero();
    assertThat(driver.compilerIdentity(info.language())).isNotBlank();
  }

  @Test
  void copiesOfEveryShapeMoveExactlyTheirBytes() {
    RandomGenerator random = Seeds.random("copies");
    List<Rows> shapes = new ArrayList<>();
    shapes.add(Rows.of(1));
    shapes.add(new Rows(24, 50, 24, 24));
    shapes.add(new Rows(8, 100, 64, 64));
    shapes.add(new Rows(3000, 400, 3000, 3100));
    shapes.add(new Rows(70_000, 3, 70_001, 80_000));
    for (int i = 0; i < 20; i++) {
      int width = random.nextInt(1, 300);
      int count = random.nextInt(1, 40);
      shapes.add(new Rows(width, count, width + random.nextInt(99), width + random.nextInt(99)));
    }
    for (Rows rows : shapes) {
      checkCopies(rows, random);
    }
  }

  /** Copies in, within an allocation, across two and out, all with the same effect. */
  private void checkCopies(Rows rows, RandomGenerator random) {
    int from = random.nextInt(300);
    int to = random.nextInt(300);
    int size = (int) (300 + rows.count() * Math.max(rows.sourcePitch(), rows.targetPitch()));
    MemorySegment source = noise(size, random);
    MemorySegment before = noise(size, random);
    MemorySegment expected = arena.allocate(size).copyFrom(before);
    for (long row = 0; row < rows.count(); row++) {
      long start = from + row * rows.sourcePitch();
      MemorySegment.copy(source, start, expected, to + row * rows.targetPitch(), rows.rowBytes());
    }
    Pointer target = allocate(driver, 2L * size);
    Pointer near = target.plus(size);
    Pointer far = allocate(driver, size);
    run(queue, q -> q.copyIn(source, near, Rows.of(size)));
    run(queue, q -> q.copyIn(source, far, Rows.of(size)));
    List<Consumer<Queue>> copies =
        List.of(
            q -> q.copyIn(source.asSlice(from), target.plus(to), rows),
            q -> q.copy(near.plus(from), target.plus(to), rows),
            q -> q.copy(far.plus(from), target.plus(to), rows));
    for (Consumer<Queue> copy : copies) {
      run(queue, q -> q.copyIn(before, target, Rows.of(size)));
      run(queue, copy);
      assertThat(read(queue, target, size).mismatch(expected))
          .as("first wrong byte of copy %d of %s", copies.indexOf(copy), rows)
          .isEqualTo(-1);
    }
    run(queue, q -> q.copyOut(far.plus(from), before.asSlice(to), rows));
    assertThat(before.mismatch(expected)).as("first wrong byte out of %s", rows).isEqualTo(-1);
  }

  @Test
  void zeroingTouchesOnlyItsBytes() {
    Pointer memory = allocate(driver, 1024);
    MemorySegment ones = arena.allocate(1024).fill((byte) 1);
    for (int[] range : new int[][] {{0, 1024}, {3, 1}, {8, 13}, {6, 10}, {260, 512}}) {
      run(queue, q -> q.copyIn(ones, memory, Rows.of(1024)));
      run(queue, q -> q.zero(memory.plus(range[0]), range[1]));

      byte[] expected = ones.toArray(JAVA_BYTE);
      Arrays.fill(expected, range[0], range[0] + range[1], (byte) 0);
      assertThat(read(queue, memory, 1024).toArray(JAVA_BYTE)).isEqualTo(expected);
    }
  }

  @Test
  void aBatchRunsInOrderOnPinnedMemoryAndIsTimed() {
    int alignment = driver.info().alignmentBytes();
    MemorySegment host = arena.allocate(1 << 16, 1 << 16);
    own(driver.pin(host));
    MemorySegment.copy(IntStream.range(0, 64).toArray(), 0, host, JAVA_INT, 0, 64);
    Pointer data = allocate(driver, alignment + 256).plus(alignment);
    Function add = own(driver.load(binary, "add"));

    long start = System.nanoTime();
    queue.begin(true);
    queue.copyIn(host, data, Rows.of(256));
    for (int addend = 1; addend <= 10; addend++) {
      queue.launch(add, Grid.of(4, 16), new Object[] {data, data, addend}, List.of());
    }
    queue.copyOut(data, host.asSlice(256), Rows.of(256));
    try (Event event = queue.end()) {
      await(event::isDone);
      assertThat(event.elapsedNanos()).isBetween(0L, System.nanoTime() - start);
    }

    assertThat(host.asSlice(256, 256).toArray(JAVA_INT))
        .isEqualTo(IntStream.range(55, 55 + 64).toArray());
  }

  @Test
  void valuesOfEveryWidthReachTheKernel() {
    Pointer out = allocate(driver, 48);
    Object[] arguments = {out, (byte) -3, (short) -300, -70_000, -5_000_000_000L, 0.25f, Math.PI};

    launch("values", ONE_THREAD, arguments);

    assertThat(read(queue, out, 48).toArray(JAVA_DOUBLE))
        .containsExactly(-3, -300, -70_000, -5e9, 0.25, Math.PI);
  }

  @Test
  void aGridHasThreeDimensions() {
    int threads = 2 * 3 * 5 * 4 * 2 * 3;
    Pointer out = allocate(driver, 4L * threads);

    launch("positions", Grid.blocks(2, 3, 5).threads(4, 2, 3), out);

    assertThat(read(queue, out, 4L * threads).toArray(JAVA_INT))
        .isEqualTo(IntStream.range(0, threads).map(at -> at * 1000 + 423).toArray());
  }

  @Test
  void queuesLaunchOneFunctionAtOnce() {
    Function add = own(driver.load(binary, "add"));
    List<CompletableFuture<Integer>> sums = new ArrayList<>();
    for (int addend = 1; addend <= 3; addend++) {
      Queue mine = own(driver.newQueue());
      Pointer sum = allocate(driver, 4);
      Object[] arguments = {sum, sum, addend};
      sums.add(
          CompletableFuture.supplyAsync(
              () -> {
                run(mine, q -> q.zero(sum, 4));
                for (int i = 0; i < 100; i++) {
                  run(mine, q -> q.launch(add, ONE_THREAD, arguments, List.of()));
                }
                return read(mine, sum, 4).get(JAVA_INT, 0);
              },
              Thread.ofPlatform()::start));
    }

    assertThat(sums.stream().map(CompletableFuture::join)).containsExactly(100, 200, 300);
  }

  @Test
  void aRefusedLaunchLeavesTheQueueUsable() {
    Function add = own(driver.load(binary, "add"));
    Pointer data = allocate(driver, 4);
    int tooMany = 2 * driver.info().maxThreadsPerBlock();
    Object[] arguments = {data, data, 7};
    run(queue, q -> q.zero(data, 4));

    assertThat(add.coResidentBlocks(1)).isPositive();
    assertThat(add.coResidentBlocks(tooMany)).isZero();
    assertThatThrownBy(
            () -> run(queue, q -> q.launch(add, Grid.of(1, tooMany), arguments, List.of())))
        .isInstanceOf(DeviceException.class);

    run(queue, q -> q.launch(add, ONE_THREAD, arguments, List.of()));
    assertThat(read(queue, data, 4).get(JAVA_INT, 0)).isEqualTo(7);
  }

  @Test
  void aCompileErrorShowsTheLogWithItsLine() {
    assertThatThrownBy(() -> compile("K broken(G int* out) {\n\n  out[0] = nowhere;\n}\n"))
        .isInstanceOf(DeviceException.class)
        .hasMessageContaining("nowhere")
        .hasMessageFindingMatch("[:(]3[:)]");
  }

  @Test
  void aForeignLanguageIsRefused() {
    Language foreign =
        driver.info().language() == Language.OPENCL ? Language.CUDA : Language.OPENCL;

    assertThatThrownBy(() -> driver.compilerIdentity(foreign)).isInstanceOf(DeviceException.class);
  }

  @Test
  void aDamagedBinaryOrAMissingKernelIsRefused() {
    byte[] noise = noise(binary.length, Seeds.random("noise")).toArray(JAVA_BYTE);

    assertThatThrownBy(() -> driver.load(noise, "add")).isInstanceOf(DeviceException.class);
    assertThatThrownBy(() -> driver.load(new byte[0], "add")).isInstanceOf(DeviceException.class);
    assertThatThrownBy(() -> driver.load(binary, "absent")).isInstanceOf(DeviceException.class);
  }

  @Test
  void tooLargeAnAllocationIsRefused() {
    assertThatThrownBy(() -> driver.allocate(2 * driver.info().memoryBytes()))
        .isInstanceOf(DeviceException.class);
  }

  @Test
  void aBinaryLoadsOnADeviceOpenedLater() {
    List<Driver> later = open();
    later.forEach(this::own);
    Driver other = later.getFirst();
    Language language = driver.info().language();
    Queue otherQueue = own(other.newQueue());
    Function positions = own(other.load(binary, "positions"));
    Pointer out = allocate(other, 4);

    run(otherQueue, q -> q.launch(positions, ONE_THREAD, new Object[] {out}, List.of()));

    assertThat(other.compilerIdentity(language)).isEqualTo(driver.compilerIdentity(language));
    assertThat(read(otherQueue, out, 4).get(JAVA_INT, 0)).isEqualTo(111);
  }

  @Test
  void dataCrossesToEveryDeviceInReach() {
    MemorySegment data = noise(4096, Seeds.random("noise"));
    Pointer here = allocate(driver, 4096);
    for (Driver peer : drivers) {
      if (peer.equals(driver) || driver.reaches(peer)) {
        Pointer there = allocate(peer, 8192);
        run(queue, q -> q.copyIn(data, here, Rows.of(4096)));
        run(queue, q -> q.copy(here, there, new Rows(64, 64, 64, 128)));
        run(queue, q -> q.copy(here, there.plus(64), Rows.of(64)));
        run(queue, q -> q.zero(here, 4096));
        run(queue, q -> q.copy(there, here, new Rows(64, 64, 128, 64)));

        assertThat(read(queue, here, 4096).mismatch(data)).isEqualTo(-1);
        MemorySegment row = read(own(peer.newQueue()), there.plus(64), 64);
        assertThat(row.mismatch(data.asSlice(0, 64))).isEqualTo(-1);
      }
    }
  }

  @Test
  void aRunningKernelTalksThroughSharedMemoryOrThereIsNone() {
    if (!driver.info().hasSharedMemory()) {
      assertThatThrownBy(() -> driver.allocateShared(64)).isInstanceOf(DeviceException.class);
      return;
    }
    Function serve = own(driver.load(compile(ContractKernels.PERSISTENT), "serve"));
    Allocation.Shared shared = own(driver.allocateShared(64));
    Pointer addend = allocate(driver, 4);
    Pointer bystander = allocate(driver, 4);
    Queue other = own(driver.newQueue());
    MemorySegment thousand = arena.allocateFrom(JAVA_INT, 1000);
    run(queue, q -> q.copyIn(thousand, addend, Rows.of(4)));
    MemorySegment mailbox = shared.host().fill((byte) 0);
    mailbox.set(JAVA_LONG, 8, addend.allocation().address());

    queue.begin(false);
    Object[] arguments = {new Pointer(shared, 0, 64)};
    queue.launch(serve, ONE_THREAD, arguments, List.of(addend.allocation()));
    Event running = own(queue.end());
    try {
      for (int request = 1; request <= 20; request++) {
        int reply = request + 1000;
        INT.setVolatile(mailbox, 0L, request);
        await(() -> (int) INT.getVolatile(mailbox, 4L) == reply);
      }
      // A CPU device copies on a compute unit.
      if (!driver.info().isCpu() || driver.info().computeUnits() > 1) {
        run(other, q -> q.copyIn(thousand, bystander, Rows.of(4)));
        assertThat(read(other, bystander, 4).get(JAVA_INT, 0)).isEqualTo(1000);
      }
      assertThat(compile(ContractKernels.ORDINARY)).isNotEmpty();
      assertThat(running.isDone()).isFalse();
    } finally {
      INT.setVolatile(mailbox, 0L, -1);
      await(running::isDone);
    }
    assertThat(mailbox.address() % 64).isZero();
  }

  private byte[] compile(String kernels) {
    Language language = driver.info().language();
    return driver.compile(language, ContractKernels.source(language, kernels));
  }

  private void launch(String name, Grid grid, Object... arguments) {
    Function function = own(driver.load(binary, name));
    run(queue, q -> q.launch(function, grid, arguments, List.of()));
  }

  private Pointer allocate(Driver device, long bytes) {
    return new Pointer(own(device.allocate(bytes)), 0, bytes);
  }

  private MemorySegment read(Queue through, Pointer source, long bytes) {
    MemorySegment target = arena.allocate(bytes, Long.BYTES);
    run(through, q -> q.copyOut(source, target, Rows.of(bytes)));
    return target;
  }

  private MemorySegment noise(int bytes, RandomGenerator random) {
    byte[] noise = new byte[bytes];
    random.nextBytes(noise);
    return arena.allocateFrom(JAVA_BYTE, noise);
  }

  private <T extends Resource> T own(T resource) {
    resources.push(resource);
    return resource;
  }

  /** Runs commands as one batch, and waits for its end even if one of them throws. */
  public static void run(Queue queue, Consumer<Queue> commands) {
    queue.begin(false);
    try {
      commands.accept(queue);
    } finally {
      try (Event event = queue.end()) {
        await(event::isDone);
      }
    }
  }

  private static void await(BooleanSupplier condition) {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      assertThat(System.nanoTime() - start).as("nanoseconds waited").isLessThan(PATIENCE_NANOS);
      LockSupport.parkNanos(20_000);
    }
  }
}
