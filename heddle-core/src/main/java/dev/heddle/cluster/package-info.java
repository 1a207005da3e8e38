/**
 * What a program needs to run on several ranks: {@link dev.heddle.cluster.Owners} say where data
 * and tasks belong, a {@link dev.heddle.cluster.Codec} lets objects cross between ranks, and a
 * {@link dev.heddle.cluster.Team} calls collectives. The module {@code heddle-mpi} connects
 * processes; {@link dev.heddle.Heddle.Builder#runOnRanks} runs ranks inside one.
 */
@NullMarked
package dev.heddle.cluster;

import org.jspecify.annotations.NullMarked;
