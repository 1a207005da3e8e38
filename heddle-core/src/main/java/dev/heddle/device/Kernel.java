package dev.heddle.device;

import dev.heddle.device.internal.KernelDefinition;
import dev.heddle.device.spi.Language;

/**
 * A function that a {@link Grid} of device threads runs. Immutable; keep it in a constant. It is
 * compiled for a device on first use, and the result is cached on disk. It is compiled again when a
 * header that it includes has changed.
 *
 * <h2>Portable kernels</h2>
 *
 * <p>A portable kernel runs on every back end, as a launch or on a resident worker. It is written
 * in the C that CUDA and OpenCL have in common, with these macros:
 *
 * {@snippet :
 * Kernel axpy = Kernel.of("axpy", """
 *     KERNEL void axpy(GLOBAL const double* x, GLOBAL double* y, double a, int n) {
 *       for (long i = GLOBAL_X; i < n; i += GLOBAL_THREADS_X) y[i] += a * x[i];
 *     }
 *     """);
 * }
 *
 * <table class="striped">
 * <caption>Macros; those that end in X also exist with Y and Z</caption>
 * <tr><th>Macro<th>Meaning
 * <tr><td>{@code KERNEL}, {@code FUNCTION}<td>mark a kernel, and a function that kernels call
 * <tr><td>{@code GLOBAL}, {@code LOCAL}<td>mark a pointer into device memory, or block-shared memory
 * <tr><td>{@code CONSTANT}<td>marks a table outside any function
 * <tr><td>{@code THREAD_X}, {@code THREADS_X}<td>the thread's index in its block, and their number
 * <tr><td>{@code BLOCK_X}, {@code BLOCKS_X}<td>the block's index in the grid, and their number
 * <tr><td>{@code GLOBAL_X}, {@code GLOBAL_THREADS_X}<td>the thread's index in the grid, and their
 *     number, as {@code long}
 * <tr><td>{@code WARP}, {@code WARPS}<td>the index of the thread's warp (SIMD group) in its block, and their number
 * <tr><td>{@code LANE}, {@code WARP_SIZE}<td>the thread's index in its warp, and the device's SIMD
 *     width, a constant
 * <tr><td>{@code SHARED(type, name, count);}<td>declares an array that the block's threads share
 * <tr><td>{@code BARRIER();}<td>waits for all of the block's threads, and shows them its writes
 * <tr><td>{@code ATOMIC_ADD(p, v)}, {@code ATOMIC_MIN}, {@code ATOMIC_MAX}, {@code ATOMIC_EXCHANGE},
 *     {@code ATOMIC_CAS(p, expected, v)}<td>change a global or shared {@code int}, and return its
 *     old value
 * <tr><td>{@code ATOMIC_ADD_LONG(p, v)}, {@code ATOMIC_ADD_FLOAT}, {@code ATOMIC_ADD_DOUBLE}<td>add
 *     to a global number, and return its old value
 * </table>
 *
 * <p>The indices and {@code SHARED} belong in the kernel's own body; pass them on to functions.
 * Blocks run in any order and must not wait for each other, except in a collective task.
 *
 * <p>Each arithmetic operation and {@code sqrt} is rounded as in Java. A multiplication and an
 * addition are fused only by a call of {@code fma}.
 *
 * <h2>Collective kernels</h2>
 *
 * <p>A collective task runs all blocks at once, on every member of a team. Only there may a kernel
 * use these, in its own body and with all of a block's threads together. A call that cannot end
 * returns from the kernel and fails the task.
 *
 * <table class="striped">
 * <caption>Collective macros</caption>
 * <tr><th>Macro<th>Meaning
 * <tr><td>{@code MEMBER}, {@code MEMBERS}<td>the member's position in its team, and their number
 * <tr><td>{@code SYMMETRIC}<td>marks a parameter that points to a zeroed buffer which every member
 *     has; its argument is a {@link dev.heddle.copy.Layout}
 * <tr><td>{@code GRID_BARRIER();}, {@code TEAM_BARRIER();}<td>wait for all blocks of this member,
 *     or of all members
 * <tr><td>{@code ALL_REDUCE(op, x);}, {@code ALL_REDUCE_LONG}<td>replace each thread's {@code
 *     double} or {@code long} by the {@code SUM}, {@code MIN} or {@code MAX} over all members
 * <tr><td>{@code BLOCK_TEAM_BARRIER}, {@code BLOCK_ALL_REDUCE}, {@code BLOCK_ALL_REDUCE_LONG}<td>the
 *     same for one block, in a team of its own
 * <tr><td>{@code PUT_TO(member, target, source, count);}, {@code GET_FROM}<td>copy elements into or
 *     out of a member's symmetric buffer; they do nothing for {@code NOBODY}
 * <tr><td>{@code SIGNAL_TO(member, flag, value);}, {@code WAIT_FOR}<td>set a member's symmetric
 *     {@code int} after the earlier puts, and wait until one's own is at least the value
 * </table>
 *
 * <h2>Parameters</h2>
 *
 * <p>A parameter is a pointer, or a {@code char}, {@code short}, {@code int}, {@code long}, {@code
 * float} or {@code double} of the same width as in Java, with {@code char} for {@code byte}. Data
 * that a task only reads goes to a {@code const} pointer. A pointer's element type must be that of
 * one of the data's fields, unless either side is bytes or a type that is not among these.
 *
 * <p>Every factory throws {@link IllegalArgumentException} if the source has no kernel of that
 * name, or the kernel has a parameter of another type.
 */
public sealed interface Kernel permits KernelDefinition {
  /** Returns the kernel {@code name} of a portable source. */
  static Kernel of(String name, String source) {
    return KernelDefinition.portable(name, source);
  }

  /** Returns the {@code __global__} function {@code name} of a CUDA C++ source. */
  static Kernel cuda(String name, String source) {
    return KernelDefinition.plain(Language.CUDA, name, source);
  }

  /** Returns the {@code .entry} called {@code name} of a PTX module. */
  static Kernel ptx(String name, String source) {
    return KernelDefinition.plain(Language.PTX, name, source);
  }

  /** Returns the {@code __kernel} function {@code name} of an OpenCL C source. */
  static Kernel openCl(String name, String source) {
    return KernelDefinition.plain(Language.OPENCL, name, source);
  }

  /** Returns the function's name. */
  String name();

  /** Returns the source as it was given. */
  String source();
}
