/**
 * Layouts of off-heap tables and grids, and planned copies between them. Useful without a graph.
 *
 * <p>A {@link dev.heddle.copy.Layout} places {@link dev.heddle.copy.Fields} over a {@link
 * dev.heddle.copy.Box} of points. It holds no memory, so one layout describes any number of
 * segments.
 */
@NullMarked
package dev.heddle.copy;

import org.jspecify.annotations.NullMarked;
