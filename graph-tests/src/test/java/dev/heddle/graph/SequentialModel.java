package dev.heddle.graph;

import static dev.heddle.graph.RandomProgram.FIRST_OBJECT;
import static dev.heddle.graph.RandomProgram.PARCELS;

import dev.heddle.graph.RandomProgram.Affine;
import dev.heddle.graph.RandomProgram.Usage;
import dev.heddle.graph.RandomProgram.Work;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Runs a random program one task at a time, with no engine. */
final class SequentialModel {
  static final Affine FAILED = new Affine(-2, -2);

  /** What each task read, as a hash; 0 for one that was skipped. */
  final long[] seen;

  /** How many tasks were not skipped. A hash can be 0, so {@link #seen} does not tell. */
  long bodies;

  /** What each get and await gave. */
  final List<Object> answers = new ArrayList<>();

  private static final Affine FREED = new Affine(-4, -4);

  /** Null for a parcel that has never been written. */
  private final Affine[] parcels = new Affine[PARCELS];

  private final Affine[] once;
  private final boolean[] taskFailed;
  private boolean failedSinceAwait;

  /** Whether the tasks that are planned to fail do. */
  boolean plannedFailures = true;

  SequentialModel(RandomProgram program) {
    seen = new long[program.tasks];
    taskFailed = new boolean[program.tasks];
    once = new Affine[program.onceReaders.size()];
    Arrays.fill(parcels, FIRST_OBJECT, PARCELS, Affine.ZERO);
    runAll(program.steps);
  }

  void runAll(List<RandomProgram.Step> steps) {
    for (RandomProgram.Step step : steps) {
      switch (step) {
        case Work work -> run(work);
        case RandomProgram.Space space -> space.tasks().forEach(this::run);
        case RandomProgram.Get get -> answers.add(valueOf(get.parcel()));
        case RandomProgram.Put put -> parcels[put.parcel()] = put.value();
        case RandomProgram.Free free -> parcels[free.parcel()] = FREED;
        case RandomProgram.Await _ -> {
          answers.add(failedSinceAwait ? "failed" : "finished");
          failedSinceAwait = false;
        }
      }
    }
  }

  private Affine valueOf(int parcel) {
    Affine value = parcels[parcel];
    return value == null ? Affine.ZERO : value.equals(FREED) ? FAILED : value;
  }

  private void run(Work work) {
    List<Affine> inputs = new ArrayList<>();
    for (Usage use : work.uses()) {
      switch (use.mode()) {
        case READ, UPDATE -> inputs.add(valueOf(use.parcel()));
        case READ_BOX -> inputs.addAll(List.of(valueOf(use.parcel()), valueOf(use.parcel() + 1)));
        case READ_ONCE, TAKE -> inputs.add(once[use.parcel()]);
        default -> {}
      }
    }
    long hash = work.id() + 1L;
    for (Affine input : inputs) {
      hash = input.mixInto(hash);
    }
    boolean skipped = inputs.contains(FAILED) || (work.link() >= 0 && taskFailed[work.link()]);
    boolean failed = skipped || (work.fails() && plannedFailures);
    seen[work.id()] = skipped ? 0 : hash;
    bodies += skipped ? 0 : 1;
    taskFailed[work.id()] = failed;
    failedSinceAwait |= failed;
    Affine result = failed ? FAILED : Affine.of(hash);
    for (Usage use : work.uses()) {
      int parcel = use.parcel();
      switch (use.mode()) {
        case WRITE, UPDATE -> parcels[parcel] = result;
        case COMMUTE -> parcels[parcel] = valueOf(parcel).plus(result);
        case REDUCE -> parcels[parcel] = reduce(parcels[parcel], result);
        case WRITE_ONCE -> once[parcel] = result;
        case TAKE -> once[use.other()] = result;
        default -> {}
      }
    }
  }

  private static Affine reduce(Affine old, Affine contribution) {
    if (FAILED.equals(old) || FAILED.equals(contribution)) {
      return FAILED;
    }
    return old == null || old.equals(FREED) ? contribution : old.then(contribution);
  }
}
