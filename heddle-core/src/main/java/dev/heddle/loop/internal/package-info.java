/**
 * Parallel loops and recursion, directly on the pool. A {@link dev.heddle.loop.internal.Loop} is a
 * row of leaves that may run in any order; a join is a loop of two.
 *
 * <p>Its caller starts on the leaves at once, in order, and only offers the rest as a {@code
 * Range}. A thread with nothing to do takes the upper half of a range, and offers that in turn. So
 * a loop is split recursively, but only as often as there is an idle thread.
 *
 * <p>The outermost loop and all those nested in it share a {@code Region}, in which each thread has
 * a {@code Strand}. The pool sees none of the ranges, only a {@code Ticket} that asks a worker to
 * come. A thread that waits for a loop runs only leaves from inside that loop, which the sequential
 * program would have run at the same place, under the same locks.
 */
@NullMarked
package dev.heddle.loop.internal;

import org.jspecify.annotations.NullMarked;
