/**
 * What the machine offers this process, and how to stay inside it.
 *
 * <p>{@link dev.heddle.machine.Topology} describes cores, NUMA nodes, limits and devices. {@link
 * dev.heddle.machine.WorkerPlan} turns that into a number of workers and their CPUs, and {@link
 * dev.heddle.machine.ThreadBinding} keeps a thread there.
 *
 * {@snippet :
 * Topology machine = Topology.detect();
 * int node = machine.nodeOfCpu(machine.allowedCpus().getFirst());
 * try (ThreadBinding binding = ThreadBinding.toNode(node)) {
 *   // This thread runs on that node, and the pages it touches first are placed there.
 * }
 * }
 */
@NullMarked
package dev.heddle.machine;

import org.jspecify.annotations.NullMarked;
