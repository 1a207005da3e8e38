package dev.heddle.device.spi;

import java.util.Optional;

/**
 * What does not change about a device.
 *
 * @param language what portable kernels become: {@code OPENCL}, or {@code EXACT_CUDA} for a device
 *     that also takes {@code CUDA} and {@code PTX}
 * @param pciAddress as sysfs spells it: {@code 0000:3b:00.0}
 * @param maxAllocationBytes the largest single allocation
 * @param alignmentBytes a power of two, of which every kernel argument's offset is a multiple
 * @param warpSize the SIMD width: 32 on CUDA, 1 on a CPU
 * @param isCpu whether its compute units are the host's own cores
 * @param hasExactFloats whether it keeps subnormal {@code float}s, and rounds their quotients and
 *     square roots correctly
 * @param readsPageableMemory whether copies from and to host memory that is not pinned are
 *     asynchronous and at full speed
 * @param hasSharedMemory whether {@link Driver#allocateShared} works and allocations have
 *     addresses, as resident workers need
 */
public record DeviceInfo(
    String name,
    Language language,
    Optional<String> pciAddress,
    long memoryBytes,
    long maxAllocationBytes,
    int alignmentBytes,
    int computeUnits,
    int maxThreadsPerBlock,
    int warpSize,
    boolean isCpu,
    boolean hasExactFloats,
    boolean readsPageableMemory,
    boolean hasSharedMemory) {}
