/**
 * How a trace is made.
 *
 * <ol>
 *   <li>While the program runs, a {@link dev.heddle.trace.internal.Recorder} appends fixed-size
 *       events to a {@code Log} for each worker. It knows no dependencies, only what each task
 *       used.
 *   <li>When tracing stops, each rank turns its events into a {@code Part}, which rank 0 gathers.
 *   <li>{@code PartReader} puts the parts on one clock, as a {@code Run}, and {@code Dependencies}
 *       links its tasks. {@code CriticalPath} and {@code Losses} give the {@code Judgement}.
 *   <li>{@code ChromeJson}, {@code Report} and {@code Dot} write it out.
 * </ol>
 */
@NullMarked
package dev.heddle.trace.internal;

import org.jspecify.annotations.NullMarked;
