package dev.heddle.trace.internal;

/**
 * One rank's share of a trace.
 *
 * @param events as {@link PartWriter} lays them out
 */
@SuppressWarnings("ArrayRecordComponent") // never compared, and too large to copy
public record Part(int rank, Clock clock, byte[] events) {}
