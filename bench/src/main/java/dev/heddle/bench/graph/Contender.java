package dev.heddle.bench.graph;

/** The systems that the suite measures, in an order that runs each one close to its rivals. */
enum Contender {
  STARPU("StarPU"),
  OPENMP("GCC OpenMP depend"),
  ORDERED("Heddle, ordered tasks"),
  FUTURES("CompletableFuture"),
  TBB("oneTBB flow graph"),
  SPACES("Heddle, task spaces"),
  REPLAY("Heddle, a recording"),
  COUNTERS("ForkJoinPool with counters"),
  SERIAL("serial loop");

  private final String label;

  Contender(String label) {
    this.label = label;
  }

  String label() {
    return label;
  }

  boolean isNative() {
    return this == OPENMP || this == STARPU || this == TBB;
  }
}
