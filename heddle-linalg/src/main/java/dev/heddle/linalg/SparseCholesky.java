package dev.heddle.linalg;

import dev.heddle.Heddle;
import dev.heddle.linalg.kernel.Kernels;
import dev.heddle.linalg.symbolic.DeviceLimits;
import dev.heddle.linalg.symbolic.EliminationForest;
import dev.heddle.linalg.symbolic.FactorPlan;
import dev.heddle.linalg.symbolic.Pattern;
import dev.heddle.linalg.symbolic.RowStructure;
import dev.heddle.linalg.symbolic.Supernodes;
import dev.heddle.linalg.symbolic.Tiling;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.DoubleConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The analysis of a sparse symmetric pattern, with which any positive definite matrix of that
 * pattern is factored as P A Pᵀ = L Lᵀ on a runtime's workers.
 *
 * {@snippet :
 * SparseCholesky cholesky = SparseCholesky.analyze(heddle, a);
 * try (CholeskyFactor factor = cholesky.factor(a)) {
 *   DenseMatrix x = factor.solve(b);
 * }
 * }
 *
 * <p>An analysis is immutable and holds no native memory. Any number of threads may factor with it
 * at once, though not from a task's body unless that is blocking. The bits of a result do not
 * depend on the number of workers or ranks, except with {@link Offload#AUTO}.
 *
 * <p>On a runtime of several ranks, the factor is spread over them. Every rank then analyses,
 * factors and solves with the same arguments in the same order, so from one thread at a time, and
 * gets the same results. Ranks that pass different matrices or options all get an {@link
 * IllegalArgumentException}.
 */
public final class SparseCholesky {
  /** From this size on, the analysis lasts long enough to hide the compilation of the kernels. */
  private static final int LARGE_SIZE = 20_000;

  private final Ranks ranks;
  private final Kernels kernels;
  private final Pattern pattern;
  private final Ordering ordering;
  private final long factorNonzeros;
  private final double flops;
  private final long factorBytes;
  private final FactorPlan plan;
  private final @Nullable DeviceUpdates devices;

  private SparseCholesky(Builder options, Heddle heddle, SymmetricMatrix matrix) {
    ranks = new Ranks(Objects.requireNonNull(heddle, "heddle"));
    Terms terms =
        Terms.of(heddle, options.hashWith(matrix), options.ordering, options.blas, options.offload)
            .agreedAmong(ranks);
    kernels = terms.blas().kernels();
    DeviceLimits limits = terms.deviceLimits(options.offload);
    if (matrix.size() >= LARGE_SIZE) {
      kernels.expectLargeJob();
    }
    pattern = new Pattern(matrix.rawColumnStarts(), matrix.rawRowIndices());
    Permutation permutation = Permutation.agreedAmong(ranks, matrix, options.ordering);
    ordering = permutation.ordering();
    var forest = new EliminationForest(pattern, permutation.order());
    factorNonzeros = forest.nonzeros();
    flops = forest.flops();
    var supernodes = new Supernodes(forest);
    int tileSize =
        limits == null ? options.tileSize : limits.tileSize(options.tileSize, supernodes);
    long entries = Tiling.entries(supernodes, tileSize);
    factorBytes = Math.min(entries, Long.MAX_VALUE / Double.BYTES) * Double.BYTES;
    // The plan grows with the factor, so a hopeless one is refused before it.
    requireRoom(Math.ceilDiv(factorBytes, ranks.count()), terms.memoryBytes());
    RowStructure rows = RowStructure.of(pattern, supernodes, ordering != Ordering.NATURAL);
    plan = new FactorPlan(pattern, rows, tileSize, ranks.count(), limits);
    requireRoom(plan.placement().mostEntries() * Double.BYTES, terms.memoryBytes());
    devices =
        limits == null ? null : new DeviceUpdates(plan, ranks, options.offload, options.resident);
  }

  private void requireRoom(long shareBytes, long limitBytes) {
    if (shareBytes > limitBytes) {
      throw new FactorTooLargeException(
          factorNonzeros, ordering, factorBytes, shareBytes, limitBytes);
    }
  }

  /** Analyses a matrix with the default options; see {@link Builder#analyze}. */
  public static SparseCholesky analyze(Heddle heddle, SymmetricMatrix matrix) {
    return builder().analyze(heddle, matrix);
  }

  /** Starts choosing the options of an analysis. */
  public static Builder builder() {
    return new Builder();
  }

  /**
   * Factors a matrix of the analysed pattern. Close the result to free its memory, which the next
   * factorisation then reuses.
   *
   * @throws NotPositiveDefiniteException if a pivot is not positive
   * @throws IllegalArgumentException if the matrix stores other entries than the analysed one
   * @throws dev.heddle.graph.GraphException if the thread is interrupted, a device fails, or the
   *     runtime's other data leaves too little memory
   */
  public CholeskyFactor factor(SymmetricMatrix matrix) {
    return factor(matrix, _ -> {});
  }

  /**
   * Like {@link #factor(SymmetricMatrix)}, and tells {@code progress} the share of this rank's work
   * that is done, rising to 1. The calls come from the workers, one at a time, and should be brief.
   */
  public CholeskyFactor factor(SymmetricMatrix matrix, DoubleConsumer progress) {
    Objects.requireNonNull(progress, "progress");
    if (!pattern.matches(matrix.rawColumnStarts(), matrix.rawRowIndices())) {
      throw new IllegalArgumentException(
          matrix + " has another pattern than the matrix that was analysed; analyse it anew");
    }
    var storage = new FactorStorage(ranks, plan);
    try {
      double logDeterminant =
          new Factorization(storage, kernels, devices, matrix.rawValues(), progress).run();
      return new CholeskyFactor(storage, kernels, logDeterminant);
    } catch (RuntimeException | Error failure) {
      storage.close();
      throw failure;
    }
  }

  /** Returns the number of rows and columns. */
  public int size() {
    return pattern.size();
  }

  /** Returns the ordering that was used, which is never {@link Ordering#AUTO}. */
  public Ordering ordering() {
    return ordering;
  }

  /** Returns the kernels that are used, which are never {@link Blas#AUTO}. */
  public Blas blas() {
    return Blas.of(kernels);
  }

  /** Returns the number of entries in L, with its diagonal and without padding. */
  public long factorNonzeros() {
    return factorNonzeros;
  }

  /**
   * Returns the work of one factorisation, without padding: the sum of L's squared column counts.
   */
  public double flops() {
    return flops;
  }

  /** Returns the native memory that each factor holds on all ranks together, padding included. */
  public long factorBytes() {
    return factorBytes;
  }

  @Override
  public String toString() {
    return "SparseCholesky[size %d, %s, %d entries in L]"
        .formatted(size(), ordering, factorNonzeros);
  }

  /** The options of an analysis. For one thread at a time. */
  public static final class Builder {
    private static final int LARGEST_TILE = 1024;

    private Ordering ordering = Ordering.AUTO;
    private Blas blas = Blas.AUTO;
    private Offload offload = Offload.NONE;
    private boolean resident;
    private int tileSize = 384;

    private Builder() {}

    /** Chooses the fill-reducing ordering. The default is {@link Ordering#AUTO}. */
    public Builder ordering(Ordering ordering) {
      this.ordering = Objects.requireNonNull(ordering, "ordering");
      return this;
    }

    /** Chooses the dense kernels. The default is {@link Blas#AUTO}. */
    public Builder blas(Blas blas) {
      this.blas = Objects.requireNonNull(blas, "blas");
      return this;
    }

    /** Chooses which Update tasks run on devices. The default is {@link Offload#NONE}. */
    public Builder offload(Offload offload) {
      this.offload = Objects.requireNonNull(offload, "offload");
      return this;
    }

    /** Says whether offloaded tasks run on resident workers. By default each is launched. */
    public Builder resident(boolean enabled) {
      resident = enabled;
      return this;
    }

    /**
     * Sets the most columns in a tile, by default 384. The analysis takes fewer if a device's
     * memory is short.
     *
     * @throws IllegalArgumentException unless it is a multiple of 8 from 8 to 1,024
     */
    public Builder tileSize(int columns) {
      if (columns < 8 || columns > LARGEST_TILE || columns % 8 != 0) {
        throw new IllegalArgumentException(
            "the tile size must be a multiple of 8 from 8 to "
                + LARGEST_TILE
                + ", but is "
                + columns);
      }
      tileSize = columns;
      return this;
    }

    /**
     * Orders a matrix and plans its factorisation, on the calling thread. Only its pattern is read.
     *
     * @throws FactorTooLargeException if a rank's share of a factor would exceed the memory limit
     * @throws UnsupportedOperationException if METIS or OpenBLAS was chosen and cannot be loaded,
     *     or {@link Offload#ALL} and the runtime has no device
     */
    public SparseCholesky analyze(Heddle heddle, SymmetricMatrix matrix) {
      return new SparseCholesky(this, heddle, matrix);
    }

    /** Goes by names, because an enum's own hash differs from process to process. */
    private int hashWith(SymmetricMatrix matrix) {
      return Objects.hash(
          Arrays.hashCode(matrix.rawColumnStarts()),
          Arrays.hashCode(matrix.rawRowIndices()),
          ordering.name(),
          blas.name(),
          offload.name(),
          resident,
          tileSize);
    }
  }
}
