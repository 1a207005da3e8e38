/**
 * GPUs and other accelerators: the {@link dev.heddle.device.Device devices} of a runtime, and the
 * {@link dev.heddle.device.Kernel kernels} that tasks run on them.
 *
 * <p>A task offers a kernel through {@link dev.heddle.graph.Task#kernel}. The back ends are the
 * modules {@code heddle-cuda} and {@code heddle-opencl}, which need native access and have no API.
 */
@NullMarked
package dev.heddle.device;

import org.jspecify.annotations.NullMarked;
