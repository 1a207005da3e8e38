package dev.heddle.graph.internal;

import dev.heddle.data.internal.DenseSlot;
import dev.heddle.data.internal.NativeSlot;
import dev.heddle.graph.Task;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A host body in checking mode. It gets its segments on loan, in an arena that closes when it
 * returns. That arena is shared, not confined, because a body may hand its segments to other
 * threads while it runs. Giving memory another scope is a restricted method, so without native
 * access the body gets copies; but not of wrapped memory, which it may also reach by other ways.
 */
final class CheckedBody implements Task.Body {
  private static final boolean MAY_LEND_IN_PLACE =
      CheckedBody.class.getModule().isNativeAccessEnabled();

  /** A copy is aligned as its original is, up to this. */
  private static final long MAX_ALIGNMENT = 4096;

  final Checking checking;

  /** The source of the task's {@link Poison}. */
  final SplittableRandom random;

  private final TaskNode task;
  private final Task.Body body;

  CheckedBody(Checking checking, TaskNode task, long seed) {
    this.checking = checking;
    this.task = task;
    this.body = task.body;
    this.random = new SplittableRandom(seed);
  }

  @Override
  public void run() throws Exception {
    List<Loan> loans = new ArrayList<>();
    for (Binding<?> binding = task.bindings; binding != null; binding = binding.nextOfTask) {
      if (!task.chore && Staging.takesDeviceBuffer(binding)) {
        loans.add(new Loan(binding));
      }
    }
    if (loans.isEmpty()) {
      runBody();
      return;
    }
    try (Arena own = Arena.ofConfined()) {
      try {
        runOnLoan(loans, own);
      } catch (Throwable thrown) {
        loans.forEach(Loan::restoreWrapped);
        throw thrown;
      } finally {
        loans.forEach(Loan::end);
      }
    }
  }

  @SuppressWarnings("MustBeClosedChecker") // by close, which explains a refusal
  private void runOnLoan(List<Loan> loans, Arena own) throws Exception {
    Arena lent = Arena.ofShared();
    try (AutoCloseable _ = () -> close(lent, loans)) {
      loans.forEach(loan -> loan.begin(own, lent));
      runBody();
      loans.forEach(Loan::takeBack);
    }
  }

  private void runBody() throws Exception {
    try {
      body.run();
    } catch (Exception thrown) {
      List<String> kept = Loans.isLateUse(thrown) ? checking.loans.kept() : List.of();
      if (kept.isEmpty()) {
        throw thrown;
      }
      IllegalStateException late =
          checking.caught(
              "%s uses a closed segment. A segment is valid only until its body returns, and the program has kept that of %s"
                  .formatted(task, String.join("; ", kept)));
      late.initCause(thrown);
      throw late;
    }
  }

  private void close(Arena lent, List<Loan> loans) {
    List<Loans.Lent> segments =
        loans.stream()
            .map(loan -> new Loans.Lent(new WeakReference<>(loan.given), loan.binding.describe()))
            .toList();
    try {
      lent.close();
    } catch (IllegalStateException inUse) {
      throw checking.caught(
          "%s has returned while native code or I/O on another thread still uses %s"
              .formatted(
                  task,
                  segments.stream().map(Loans.Lent::parcel).collect(Collectors.joining(" or "))));
    }
    checking.loans.ended(lent.scope(), task.toString(), segments);
  }

  /** One binding's segment. */
  private final class Loan {
    final Binding<MemorySegment> binding;
    private final MemorySegment original;
    MemorySegment given;

    /** What an overwrite starts with. */
    private @Nullable MemorySegment poisoned;

    /** What wrapped memory held before that, which a task that fails must not lose. */
    private @Nullable MemorySegment saved;

    @SuppressWarnings("unchecked") // native data is a segment
    Loan(Binding<?> binding) {
      this.binding = (Binding<MemorySegment>) binding;
      this.original = Objects.requireNonNull(this.binding.value);
      this.given = original;
    }

    @SuppressWarnings("restricted")
    void begin(Arena own, Arena lent) {
      long bytes = original.byteSize();
      if (Poison.mustBeWritten(binding)) {
        if (Objects.requireNonNull(binding.slot()).isWrapped()) {
          saved = own.allocate(bytes).copyFrom(original);
        }
        poisoned = Poison.make(own, binding.layout(), random);
        store(poisoned);
      }
      if (MAY_LEND_IN_PLACE) {
        given = original.reinterpret(lent, null);
      } else if (!(binding.slot() instanceof DenseSlot dense && dense.isWrapped())) {
        long alignment = Math.min(original.maxByteAlignment(), MAX_ALIGNMENT);
        MemorySegment copy = lent.allocate(bytes, alignment).copyFrom(original);
        given = original.isReadOnly() ? copy.asReadOnly() : copy;
      }
      binding.value = given;
    }

    private void store(MemorySegment contents) {
      if (binding instanceof Output<?> output && output.target instanceof NativeSlot slot) {
        var _ = slot.fill(original, contents);
      } else {
        original.copyFrom(contents);
      }
    }

    /** Keeps and judges what a body that succeeded has done. */
    void takeBack() {
      if (given.address() != original.address() && !original.isReadOnly()) {
        store(given);
      }
      if (poisoned != null) {
        Poison.checkWritten(checking, binding, poisoned, result());
      }
    }

    /** Returns as much of the original as the body has kept. */
    private MemorySegment result() {
      long bytes = Objects.requireNonNull(binding.value).byteSize();
      return bytes < original.byteSize() ? original.asSlice(0, bytes) : original;
    }

    void restoreWrapped() {
      if (saved != null) {
        store(saved);
      }
    }

    void end() {
      binding.value = result();
    }
  }
}
