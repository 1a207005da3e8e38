package dev.heddle.examples;

import static dev.heddle.graph.Use.overwrite;
import static dev.heddle.graph.Use.read;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import dev.heddle.Heddle;
import dev.heddle.copy.Box;
import dev.heddle.copy.Layout;
import dev.heddle.data.TiledArray;
import dev.heddle.graph.Graph;
import dev.heddle.graph.GraphTimeoutException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Answers requests with a small neural network. Each request has a virtual thread, a graph and a
 * deadline of its own, and all of them read one copy of the weights.
 */
public final class InferenceServer {
  static final int WIDTH = 64;
  private static final int BAND = 16;

  private final Heddle heddle;
  private final List<TiledArray> layers = new ArrayList<>();

  /** Keeps each layer's square matrix of weights in the runtime, where it outlives the graphs. */
  InferenceServer(Heddle heddle, List<double[]> weights) {
    this.heddle = heddle;
    for (double[] matrix : weights) {
      TiledArray layer = heddle.tiles("weights", Layout.doubles(WIDTH, WIDTH), BAND, WIDTH);
      heddle.run(graph -> graph.set(layer, MemorySegment.ofArray(matrix)));
      layers.add(layer);
    }
  }

  /** Returns the network's output, or nothing if the time runs out. Any thread may call this. */
  Optional<double[]> answer(double[] request, Duration timeout) {
    try (Graph graph = heddle.graph(timeout)) {
      TiledArray in = graph.tiles("request", Layout.doubles(WIDTH), BAND);
      graph.set(in, MemorySegment.ofArray(request));
      for (TiledArray layer : layers) {
        TiledArray out = graph.tiles("activations", Layout.doubles(WIDTH), BAND);
        for (int band = 0; band < WIDTH / BAND; band++) {
          graph
              .task("neurons", band)
              .run(
                  read(layer.tile(band, 0)),
                  read(in, Box.of(WIDTH)),
                  overwrite(out.tile(band)),
                  InferenceServer::fire);
        }
        in = out;
      }
      double[] answer = new double[WIDTH];
      graph.get(in, MemorySegment.ofArray(answer));
      return Optional.of(answer);
    } catch (GraphTimeoutException late) {
      return Optional.empty();
    }
  }

  private static void fire(MemorySegment weights, MemorySegment in, MemorySegment out) {
    for (long row = 0; row < BAND; row++) {
      double sum = 0;
      for (long i = 0; i < WIDTH; i++) {
        sum += weights.getAtIndex(JAVA_DOUBLE, row * WIDTH + i) * in.getAtIndex(JAVA_DOUBLE, i);
      }
      out.setAtIndex(JAVA_DOUBLE, row, Math.max(sum, 0));
    }
  }

  static List<double[]> randomVectors(Random random, int count, int length) {
    List<double[]> vectors = new ArrayList<>();
    while (vectors.size() < count) {
      vectors.add(random.doubles(length, -1, 1).toArray());
    }
    return vectors;
  }

  /** Serves 1,000 requests at once. */
  public static void main(String[] args) throws InterruptedException, ExecutionException {
    var random = new Random(1);
    try (Heddle heddle = Heddle.start();
        var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      var server = new InferenceServer(heddle, randomVectors(random, 3, WIDTH * WIDTH));
      List<Callable<Optional<double[]>>> requests = new ArrayList<>();
      for (double[] request : randomVectors(random, 1000, WIDTH)) {
        requests.add(() -> server.answer(request, Duration.ofSeconds(2)));
      }
      int onTime = 0;
      for (Future<Optional<double[]>> answer : threads.invokeAll(requests)) {
        onTime += answer.get().isPresent() ? 1 : 0;
      }
      System.out.println(onTime + " of " + requests.size() + " requests were answered in time");
    }
  }
}
