/**
 * What a program needs to run on several ranks: {@link dev.heddle.cluster.Owners} say where data
 * and tasks belong, and a {@link dev.heddle.cluster.Codec} lets objects cross between ranks.
 */
package dev.heddle.cluster;
