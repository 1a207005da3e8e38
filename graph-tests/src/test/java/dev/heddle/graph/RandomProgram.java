package dev.heddle.graph;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/**
 * A random program over every access mode and both styles of task. Each parcel holds an affine map,
 * whose composition is associative but not commutative, so a wrong order of any kind shows.
 */
final class RandomProgram {
  /** Parcels 0 to 3 are native, 4 and 5 hold objects, and 6 to 9 are tiles of wrapped memory. */
  static final int FIRST_OBJECT = 4;

  static final int FIRST_TILE = 6;
  static final int PARCELS = 10;

  record Affine(long scale, long shift) {
    static final Affine ZERO = new Affine(0, 0);

    static Affine of(long hash) {
      return new Affine(mix(hash, 1) | 1, mix(hash, 2));
    }

    Affine then(Affine next) {
      return new Affine(scale * next.scale, shift * next.scale + next.shift);
    }

    Affine plus(Affine other) {
      return new Affine(scale + other.scale, shift + other.shift);
    }

    long mixInto(long hash) {
      return mix(mix(hash, scale), shift);
    }
  }

  enum Mode {
    READ,
    /** Reads this tile and the next as one box. */
    READ_BOX,
    WRITE,
    UPDATE,
    COMMUTE,
    REDUCE,
    SCRATCH,
    READ_ONCE,
    WRITE_ONCE,
    /** Takes a once parcel over as the once parcel {@code other}. */
    TAKE
  }

  record Usage(Mode mode, int parcel, int other) {}

  sealed interface Step {}

  /** A task; {@code link} is the task that creates it, or that it runs after, or -1. */
  record Work(int id, List<Usage> uses, int link, int flavour, boolean fails) implements Step {}

  record Space(List<Work> tasks) implements Step {}

  record Get(int parcel) implements Step {}

  record Put(int parcel, Affine value) implements Step {}

  record Free(int parcel) implements Step {}

  record Await() implements Step {}

  final List<Step> steps = new ArrayList<>();
  final List<Integer> onceReaders = new ArrayList<>();
  int tasks;

  private final SplittableRandom random;
  private final boolean withFailures;
  private final List<Integer> readableOnce = new ArrayList<>();
  private int lastOrdered = -1;
  private boolean usesOnce;

  /** Starts a program that has only the steps which {@link #recordable} is asked for. */
  RandomProgram(SplittableRandom random, boolean withFailures) {
    this.random = random;
    this.withFailures = withFailures;
  }

  RandomProgram(SplittableRandom random, int length, boolean withFailures) {
    this(random, withFailures);
    usesOnce = true;
    while (steps.size() < length) {
      int parcel = random.nextInt(PARCELS);
      switch (random.nextInt(40)) {
        case 0 -> steps.add(new Get(parcel));
        case 1 -> steps.add(new Put(parcel, Affine.of(random.nextLong())));
        case 2 -> addFree();
        case 3 -> steps.add(random.nextInt(4) == 0 ? new Await() : space());
        case 4, 5 -> addRun(new Usage(sharedMode(), parcel, 0));
        default -> addOrdered(new ArrayList<>());
      }
    }
    steps.add(new Await());
    for (int parcel = 0; parcel < PARCELS; parcel++) {
      steps.add(new Get(parcel));
    }
  }

  /** Returns new steps for a graph of their own, of the kinds that can be recorded. */
  List<Step> recordable(int length) {
    lastOrdered = -1;
    while (steps.size() < length) {
      int parcel = random.nextInt(PARCELS);
      switch (random.nextInt(40)) {
        case 0 -> steps.add(new Put(parcel, Affine.of(random.nextLong())));
        case 1 -> addFree();
        case 2, 3 -> addRun(new Usage(sharedMode(), parcel, 0));
        default -> addOrdered(new ArrayList<>());
      }
    }
    List<Step> made = List.copyOf(steps);
    steps.clear();
    return made;
  }

  static long mix(long hash, long value) {
    long mixed = (hash ^ value) * 0x9E3779B97F4A7C15L;
    return mixed ^ (mixed >>> 29);
  }

  static boolean isObject(int parcel) {
    return parcel >= FIRST_OBJECT && parcel < FIRST_TILE;
  }

  /** Only a program with failures may read the parcel before it is written again. */
  private void addFree() {
    int parcel = random.nextInt(FIRST_OBJECT);
    steps.add(new Free(parcel));
    if (!withFailures || random.nextBoolean()) {
      Mode mode = random.nextBoolean() ? Mode.WRITE : Mode.REDUCE;
      addOrdered(new ArrayList<>(List.of(new Usage(mode, parcel, 0))));
    }
  }

  /** Which commuting tasks a failure skips depends on their order, so the two are kept apart. */
  private Mode sharedMode() {
    return withFailures || random.nextBoolean() ? Mode.REDUCE : Mode.COMMUTE;
  }

  private void addRun(Usage shared) {
    for (int left = random.nextInt(2, 12); left > 0; left--) {
      addOrdered(new ArrayList<>(List.of(shared)));
    }
  }

  private void addOrdered(List<Usage> uses) {
    for (int left = random.nextInt(4); left > 0; left--) {
      Mode mode =
          switch (random.nextInt(10)) {
            case 0, 1 -> Mode.WRITE;
            case 2 -> Mode.UPDATE;
            case 3 -> sharedMode();
            default -> Mode.READ;
          };
      addUse(uses, mode, random.nextInt(PARCELS));
    }
    if (usesOnce && random.nextInt(5) == 0) {
      addOnceUses(uses);
    }
    Work work = work(uses, random.nextInt(8) == 0 ? lastOrdered : -1);
    lastOrdered = work.id;
    steps.add(work);
  }

  private Space space() {
    List<Work> members = new ArrayList<>();
    for (int left = random.nextInt(1, 30); left > 0; left--) {
      List<Usage> uses = new ArrayList<>();
      int parcel = random.nextInt(PARCELS);
      if (!isObject(parcel)) {
        addUse(uses, Mode.READ, parcel);
      }
      addOnceUses(uses);
      boolean root = withFailures || members.isEmpty() || random.nextInt(4) == 0;
      members.add(work(uses, root ? -1 : members.get(random.nextInt(members.size())).id));
    }
    return new Space(members);
  }

  private void addUse(List<Usage> uses, Mode mode, int parcel) {
    boolean box =
        mode == Mode.READ && parcel >= FIRST_TILE && parcel < PARCELS - 1 && random.nextBoolean();
    int last = box ? parcel + 1 : parcel;
    for (Usage use : uses) {
      int end = use.mode == Mode.READ_BOX ? use.parcel + 1 : use.parcel;
      boolean bothRead = mode == Mode.READ && (use.mode == Mode.READ || use.mode == Mode.READ_BOX);
      boolean inPlace = box ? changes(use.mode) : use.mode == Mode.READ_BOX && changes(mode);
      if (use.parcel <= last && parcel <= end && !bothRead && !inPlace) {
        return;
      }
    }
    uses.add(new Usage(box ? Mode.READ_BOX : mode, parcel, 0));
  }

  private static boolean changes(Mode mode) {
    return mode == Mode.WRITE || mode == Mode.UPDATE;
  }

  private void addOnceUses(List<Usage> uses) {
    Integer taken = readableOnce.size() > 4 && random.nextInt(3) == 0 ? takeOnce() : null;
    for (int left = readableOnce.isEmpty() ? 0 : random.nextInt(3); left > 0; left--) {
      int once = readableOnce.get(random.nextInt(readableOnce.size()));
      onceReaders.set(once, onceReaders.get(once) + 1);
      uses.add(new Usage(Mode.READ_ONCE, once, 0));
    }
    if (taken != null || random.nextInt(6) > 0) {
      int made = onceReaders.size();
      onceReaders.add(0);
      readableOnce.add(made);
      uses.add(
          taken == null ? new Usage(Mode.WRITE_ONCE, made, 0) : new Usage(Mode.TAKE, taken, made));
    }
    if (readableOnce.size() > 8) {
      readableOnce.removeFirst();
    }
  }

  private int takeOnce() {
    int once = readableOnce.remove(/* index */ random.nextInt(readableOnce.size()));
    onceReaders.set(once, onceReaders.get(once) + 1);
    return once;
  }

  private Work work(List<Usage> uses, int link) {
    if (random.nextInt(20) == 0) {
      uses.add(new Usage(Mode.SCRATCH, 0, 0));
    }
    return new Work(
        tasks++, uses, link, random.nextInt(64), withFailures && random.nextInt(60) == 0);
  }
}
