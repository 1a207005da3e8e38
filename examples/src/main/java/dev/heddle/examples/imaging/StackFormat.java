package dev.heddle.examples.imaging;

import com.twelvemonkeys.imageio.metadata.Entry;
import com.twelvemonkeys.imageio.metadata.tiff.TIFF;
import dev.heddle.copy.Box;
import java.util.List;
import java.util.Set;

/**
 * All of a stack but its voxels.
 *
 * @param tags the TIFF fields that hold the size of a pixel and how its value is shown
 * @param notes the lines of ImageJ's description that hold the other axis and the units
 */
record StackFormat(
    int planes, int height, int width, Sample sample, List<Entry> tags, List<String> notes) {
  Box bounds() {
    return Box.of(planes, height, width);
  }

  int planeBytes() {
    return height * width * (sample.bits / Byte.SIZE);
  }

  StackFormat asFloats() {
    // Only integers can index a palette.
    boolean palette = tags.stream().anyMatch(tag -> tag.getIdentifier().equals(TIFF.TAG_COLOR_MAP));
    Set<Object> dropped =
        palette ? Set.of(TIFF.TAG_COLOR_MAP, TIFF.TAG_PHOTOMETRIC_INTERPRETATION) : Set.of();
    List<Entry> kept = tags.stream().filter(tag -> !dropped.contains(tag.getIdentifier())).toList();
    return new StackFormat(planes, height, width, Sample.FLOAT32, kept, notes);
  }

  @Override
  public String toString() {
    return "%d planes of %d x %d %s pixels".formatted(planes, width, height, sample);
  }
}
