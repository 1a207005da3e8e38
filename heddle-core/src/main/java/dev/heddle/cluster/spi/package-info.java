/**
 * What carries bytes between ranks. It is thin: two-sided messages and collectives that complete
 * asynchronously. Types, flow control, large payloads, heartbeats and progress are built on it
 * once, in core.
 */
package dev.heddle.cluster.spi;
