package dev.heddle.examples.imaging;

import java.io.IOException;
import java.util.List;
import java.util.OptionalLong;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The text in which ImageJ, OME or tifffile says what a file's pages are. TIFF itself only has a
 * list of them, which may be the depths of one volume or, interleaved, its channels and times.
 */
record Description(String text) {
  private static final String CALIBRATION =
      "([yztv]?unit|spacing|finterval|[xyz]origin|cf|c\\d)=.*";

  boolean isImageJ() {
    return text.startsWith("ImageJ=");
  }

  /**
   * Returns the number of planes, if the text gives it.
   *
   * @throws IOException if they are not one volume
   */
  OptionalLong planes(int height, int width) throws IOException {
    if (isImageJ()) {
      long planes =
          volume(number("\nchannels="), List.of(number("\nslices="), number("\nframes=")));
      return OptionalLong.of(Math.max(planes, number("\nimages=")));
    }
    if (text.contains("openmicroscopy.org")) {
      return OptionalLong.of(
          volume(number(" SizeC=\""), List.of(number(" SizeZ=\""), number(" SizeT=\""))));
    }
    List<Long> shape =
        find("^\\{\"shape\": \\[([^]]*)]", text)
            .flatMap(list -> find("(\\d{1,18})", list))
            .map(Long::valueOf)
            .toList();
    // tifffile drops a last axis of length 1, which it takes for the samples of a pixel.
    for (int plane = shape.size() - 2; plane >= 0; plane--) {
      if (shape.get(plane) == height && shape.get(plane + 1) == width) {
        return OptionalLong.of(volume(1, shape.subList(0, plane)));
      }
    }
    return OptionalLong.empty();
  }

  /** Returns the lines that ImageJ needs to show a filtered copy with the same axes and units. */
  List<String> notes(int planes) {
    String axis =
        (number("\nframes=") > 1 || number(" SizeT=\"") > 1 ? "frames=" : "slices=") + planes;
    return Stream.concat(
            Stream.of(axis), text.lines().filter(line -> isImageJ() && line.matches(CALIBRATION)))
        .toList();
  }

  private static long volume(long channels, List<Long> otherAxes) throws IOException {
    if (channels > 1) {
      throw new IOException(
          "it has "
              + channels
              + " channels, which a blur would mix. Split them; or, if they are really depths, "
              + "say so in ImageJ's Image > Properties or with tifffile's metadata={'axes': 'ZYX'}");
    }
    List<Long> extents = otherAxes.stream().filter(extent -> extent > 1).toList();
    if (extents.size() > 1) {
      throw new IOException(
          "it is a hyperstack of " + extents + " planes. Save each volume as a stack of its own");
    }
    return extents.isEmpty() ? 1 : extents.getFirst();
  }

  private long number(String prefix) {
    return find(Pattern.quote(prefix) + "(\\d{1,18})", text)
        .mapToLong(Long::parseLong)
        .findFirst()
        .orElse(1);
  }

  private static Stream<String> find(String regex, String in) {
    return Pattern.compile(regex).matcher(in).results().map(found -> found.group(1));
  }
}
