package dev.heddle.device.spi;

/** A loaded kernel. Closing it unloads its binary. */
public interface Function extends Resource {
  /**
   * Returns how many of its blocks run at the same time on the idle device, or 0 if it cannot run
   * with so many threads in a block. CUDA promises the number; on OpenCL it is an estimate.
   */
  int coResidentBlocks(int threadsPerBlock);
}
