package dev.heddle.cuda;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heddle.device.DeviceException;
import dev.heddle.device.spi.Allocation;
import dev.heddle.device.spi.DeviceInfo;
import dev.heddle.device.spi.Driver;
import dev.heddle.device.spi.Function;
import dev.heddle.device.spi.Language;
import dev.heddle.device.spi.Queue;
import dev.heddle.device.spi.Resource;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntUnaryOperator;

/** One open GPU. */
final class Card implements Driver {
  /** What {@code cuMemAlloc} guarantees, and what libraries such as cuBLAS work best with. */
  private static final int ALIGNMENT_BYTES = 256;

  private final Compiler compiler;
  private final DeviceInfo info;

  /** The compute capability, as 10 × major + minor. */
  private final int capability;

  private final Context context;
  private final Events events;
  private final Set<Driver> peers = ConcurrentHashMap.newKeySet();

  Card(Cuda cuda, int device, Compiler compiler) {
    IntUnaryOperator attribute = which -> cuda.getInt(Call.DEVICE_ATTRIBUTE, which, device);
    if (attribute.applyAsInt(Cu.CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING) == 0) {
      throw new DeviceException("It shares no address space with the host.");
    }
    this.compiler = compiler;
    this.info = describe(cuda, device, attribute);
    this.capability =
        10 * attribute.applyAsInt(Cu.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
            + attribute.applyAsInt(Cu.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    this.context = new Context(cuda, device);
    this.events = new Events(context);
  }

  private static DeviceInfo describe(Cuda cuda, int device, IntUnaryOperator attribute) {
    long memoryBytes = cuda.getLong(Call.DEVICE_TOTAL_MEMORY, device);
    // A card that drives a display kills any kernel after a few seconds.
    boolean allowsPersistentKernels =
        attribute.applyAsInt(Cu.CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY) != 0
            && attribute.applyAsInt(Cu.CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS) != 0
            && attribute.applyAsInt(Cu.CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT) == 0;
    // Where the driver only mirrors the page tables, in software, staging is still faster.
    boolean walksHostPageTables =
        attribute.applyAsInt(Cu.CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES)
            != 0;
    return new DeviceInfo(
        cuda.getText(Call.DEVICE_NAME, device),
        Language.EXACT_CUDA,
        Optional.of(sysfsSpelling(cuda.getText(Call.DEVICE_PCI_BUS_ID, device))),
        memoryBytes,
        /* maxAllocationBytes= */ memoryBytes,
        ALIGNMENT_BYTES,
        attribute.applyAsInt(Cu.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        attribute.applyAsInt(Cu.CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        attribute.applyAsInt(Cu.CU_DEVICE_ATTRIBUTE_WARP_SIZE),
        /* isCpu= */ false,
        /* hasExactFloats= */ true,
        /* readsPageableMemory= */ walksHostPageTables,
        /* hasSharedMemory= */ allowsPersistentKernels);
  }

  /** The driver writes capitals, and sometimes eight digits for the domain. */
  private static String sysfsSpelling(String busId) {
    return busId.toLowerCase(Locale.ROOT).replaceFirst("^0+(?=\\p{XDigit}{4,}:)", "");
  }

  /** Maps the other card's memory into this one, if the hardware can; copies are staged if not. */
  void connectTo(Card other) {
    Cuda cuda = context.enter();
    if (other.equals(this)
        || cuda.getInt(Call.DEVICE_CAN_ACCESS_PEER, context.device(), other.context.device())
            == 0) {
      return;
    }
    int status = cuda.status(Call.CONTEXT_ENABLE_PEER, other.context.handle(), 0);
    if (status == Cu.CUDA_SUCCESS || status == Cu.CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) {
      peers.add(other);
    }
  }

  @Override
  public DeviceInfo info() {
    return info;
  }

  @Override
  public long freeBytes() {
    try (Arena arena = Arena.ofConfined()) {
      return context.enter().getLong(Call.MEMORY_INFO, arena.allocate(JAVA_LONG).address());
    }
  }

  @Override
  public Allocation allocate(long bytes) {
    return new Memory.OnCard(context, context.enter().getLong(Call.ALLOCATE, bytes));
  }

  @Override
  public Allocation.Shared allocateShared(long bytes) {
    if (!info.hasSharedMemory()) {
      throw new DeviceException(info.name() + " cannot keep a kernel running beside the host.");
    }
    return Memory.Mapped.allocate(context, bytes);
  }

  @Override
  public Resource pin(MemorySegment host) {
    long address = host.address();
    context
        .enter()
        .call(Call.HOST_REGISTER, address, host.byteSize(), Cu.CU_MEMHOSTREGISTER_PORTABLE);
    return () -> context.dispose(Call.HOST_UNREGISTER, address);
  }

  @Override
  public String compilerIdentity(Language language) {
    return compiler.identity(language, capability);
  }

  @Override
  public byte[] compile(Language language, String source) {
    return compiler.compile(language, source, capability);
  }

  @Override
  public Function load(byte[] binary, String name) {
    return LoadedKernel.load(context, info.computeUnits(), binary, name, compiler::versionAdvice);
  }

  @Override
  public Queue newQueue() {
    return new Stream(context, events);
  }

  @Override
  public boolean reaches(Driver peer) {
    return peers.contains(peer);
  }

  @Override
  public long contextHandle() {
    return context.handle();
  }

  @Override
  public void makeCurrent() {
    context.enter();
  }

  @Override
  public void close() {
    try {
      events.close();
    } finally {
      context.release();
    }
  }
}
