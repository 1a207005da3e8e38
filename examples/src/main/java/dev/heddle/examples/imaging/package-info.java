/**
 * A 3-D Gaussian filter from one TIFF stack to another. {@code Convolution} is its one computing
 * task, {@code StackFilter} its graph and {@link dev.heddle.examples.imaging.GaussianBlur} its
 * command; the rest reads and writes files.
 */
@NullMarked
package dev.heddle.examples.imaging;

import org.jspecify.annotations.NullMarked;
