package dev.heddle.linalg;

import dev.heddle.data.DataSpace;
import dev.heddle.graph.Access;
import dev.heddle.graph.Task;
import dev.heddle.graph.Use;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The parcels of one data space that a task uses, which its body looks up by number. */
final class Operands {
  private final int[] reads;

  /** The reads in their order, and then the output if there is one. */
  private final List<Access<MemorySegment>> accesses;

  private int output = -1;

  /** Declares that the task reads the parcels with these rising numbers. */
  Operands(Task task, DataSpace<Integer, MemorySegment> space, int[] reads) {
    this.reads = reads;
    accesses = new ArrayList<>(reads.length + 1);
    for (int number : reads) {
      accesses.add(task.use(Use.read(space.at(number))));
    }
  }

  /** Declares the reads and one output, which the task fills if {@code fresh} and else updates. */
  static Operands withOutput(
      Task task, DataSpace<Integer, MemorySegment> space, int[] reads, int output, boolean fresh) {
    var operands = new Operands(task, space, reads);
    operands.output = output;
    operands.accesses.add(
        task.use(fresh ? Use.overwrite(space.at(output)) : Use.update(space.at(output))));
    return operands;
  }

  /** Returns whether a parcel is among those that the task only reads. */
  boolean reads(int number) {
    return Arrays.binarySearch(reads, number) >= 0;
  }

  /** Returns a declared parcel's memory. Only for the task's body. */
  MemorySegment get(int number) {
    return access(number).get();
  }

  /** Returns the handle of a declared parcel. */
  Access<MemorySegment> access(int number) {
    return accesses.get(number == output ? reads.length : Arrays.binarySearch(reads, number));
  }
}
