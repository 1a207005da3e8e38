package dev.heddle.device.spi;

/**
 * What a driver compiles. Core translates portable kernels into {@link #EXACT_CUDA} or {@link
 * #OPENCL}.
 */
public enum Language {
  CUDA,

  /** CUDA C++ that rounds each operation as Java does. OpenCL C has a pragma for that. */
  EXACT_CUDA,
  PTX,
  OPENCL
}
