package dev.heddle.cli.ranks;

/**
 * How a command ended on one rank.
 *
 * @param status the exit status
 * @param output the text for standard output
 * @param complaint the message for standard error, or empty
 * @param knockOn whether the failure may only follow from another rank's
 */
public record Ending(int status, String output, String complaint, boolean knockOn) {}
