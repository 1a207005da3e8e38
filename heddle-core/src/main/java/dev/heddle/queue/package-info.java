/**
 * A work-stealing thread pool and the values that its tasks produce. Useful without a graph.
 *
 * {@snippet :
 * try (WorkQueue queue = WorkQueue.start()) {
 *   AsyncValue<Integer> answer = queue.submit(() -> 6 * 7);
 *   System.out.println(answer.await());
 * }
 * }
 */
@NullMarked
package dev.heddle.queue;

import org.jspecify.annotations.NullMarked;
