/**
 * The runtime. {@link dev.heddle.Heddle#start} starts one, and its {@linkplain dev.heddle.graph
 * graphs} run the tasks.
 *
 * <h2>Rules for all of Heddle's packages</h2>
 *
 * <ul>
 *   <li>No argument or result is null unless it is marked {@code Nullable}. A null argument gives a
 *       {@link java.lang.NullPointerException}.
 *   <li>Memory is counted in bytes, indices count from 0, and a range excludes its upper end.
 *   <li>Programs implement only the functional interfaces and {@link dev.heddle.cluster.Codec}. A
 *       later version may add methods and subtypes to any other type, and constants to any enum, so
 *       give a switch over one a default.
 *   <li>Text for people may change: messages, the log, {@code toString}, snapshots and reports.
 *   <li>A package that its module does not export to everyone is no part of the API, even on the
 *       class path, where nothing hides it.
 * </ul>
 */
@NullMarked
package dev.heddle;

import org.jspecify.annotations.NullMarked;
