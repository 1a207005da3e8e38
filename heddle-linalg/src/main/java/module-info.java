import org.jspecify.annotations.NullMarked;

/** Sparse Cholesky factorisation and Matrix Market files. */
@NullMarked
module dev.heddle.linalg {
  requires transitive dev.heddle.core;
  requires static jdk.incubator.vector;

  exports dev.heddle.linalg;

  opens dev.heddle.linalg to
      dev.heddle.core; // For the records that cross between ranks.
}
