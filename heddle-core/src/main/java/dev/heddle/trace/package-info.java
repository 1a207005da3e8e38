/**
 * What a run did, and what held it back.
 *
 * {@snippet :
 * heddle.startTrace();
 * heddle.run(graph -> submitEverything(graph));
 * Trace trace = heddle.stopTrace();
 * IO.println(trace.verdict());
 * trace.writeReport(Path.of("run.html"));
 * }
 */
@NullMarked
package dev.heddle.trace;

import org.jspecify.annotations.NullMarked;
