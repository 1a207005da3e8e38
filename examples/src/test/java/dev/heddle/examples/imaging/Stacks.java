package dev.heddle.examples.imaging;

import ij.ImagePlus;
import ij.ImageStack;
import ij.io.FileSaver;
import ij.io.Opener;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.random.RandomGenerator;

/** Test stacks, which ImageJ itself saves and opens, and the plain filter to compare with. */
final class Stacks {
  private Stacks() {}

  /** Returns a stack of 8, 16 or 32 bits, in which the integers span their whole range. */
  static ImagePlus random(RandomGenerator random, int bits, int planes, int height, int width) {
    ImageStack stack = ImageStack.create(width, height, planes, bits);
    for (int z = 0; z < planes; z++) {
      var plane = stack.getProcessor(z + 1);
      for (int i = 0; i < height * width; i++) {
        plane.setf(i, bits == 32 ? random.nextFloat(-1000, 1000) : random.nextInt(1 << bits));
      }
    }
    return new ImagePlus("stack", stack);
  }

  static Path save(ImagePlus image, Path file) {
    if (!new FileSaver(image).saveAsTiff(file.toString())) {
      throw new AssertionError("ImageJ cannot save " + file);
    }
    return file;
  }

  static ImagePlus open(Path file) {
    return new Opener().openTiff(file.getParent() + "/", file.getFileName().toString());
  }

  static float[] voxels(ImagePlus image) {
    return image
        .getStack()
        .getVoxels(0, 0, 0, image.getWidth(), image.getHeight(), image.getStackSize(), null);
  }

  /** Returns what the reader under test finds in a file. */
  static float[] read(Path file) throws IOException {
    try (var in = new StackReader(file)) {
      float[] voxels = new float[(int) in.format().bounds().volume()];
      long bytes = (long) voxels.length / in.format().planes() * Float.BYTES;
      for (int z = 0; z < in.format().planes(); z++) {
        in.read(z, MemorySegment.ofArray(voxels).asSlice(z * bytes, bytes));
      }
      return voxels;
    }
  }

  /** Copies a file that {@code make_stacks.py} wrote with tifffile into a folder. */
  static Path ofTifffile(String name, Path folder) throws IOException {
    try (InputStream bytes = Stacks.class.getResourceAsStream(name)) {
      return Files.write(folder.resolve(name), bytes.readAllBytes());
    }
  }

  /** Returns the voxels of that script's stacks of one type. */
  static float[] pattern(Sample sample) {
    float[] voxels = new float[5 * 9 * 18];
    for (int i = 0; i < voxels.length; i++) {
      int value = (i / 162 * 12007 + i / 18 % 9 * 1009 + i % 18 * 331) % 65536;
      voxels[i] =
          switch (sample) {
            case UINT8 -> value % 256;
            case UINT16 -> value;
            case INT16 -> value - 32768;
            case FLOAT32 -> (value - 32768) / 8f;
          };
    }
    return voxels;
  }

  /** Blurs the whole stack at once, in doubles. */
  static double[] blurPlainly(ImagePlus image, double... sigma) {
    float[] voxels = voxels(image);
    double[] values = new double[voxels.length];
    Arrays.setAll(values, i -> voxels[i]);
    int[] extents = {image.getStackSize(), image.getHeight(), image.getWidth()};
    int stride = 1;
    for (int axis = 2; axis >= 0; stride *= extents[axis--]) {
      double[] old = values.clone();
      int radius = (int) (4 * sigma[axis] + 0.5);
      for (int i = 0; radius > 0 && i < values.length; i++) {
        int at = i / stride % extents[axis];
        double sum = 0;
        double weights = 0;
        for (int k = -radius; k <= radius; k++) {
          double weight = Math.exp(-k * k / (2 * sigma[axis] * sigma[axis]));
          sum += weight * old[i + (Math.clamp(at + k, 0, extents[axis] - 1) - at) * stride];
          weights += weight;
        }
        values[i] = sum / weights;
      }
    }
    return values;
  }

  static double largestError(float[] actual, double[] expected) {
    double largest = actual.length == expected.length ? 0 : Double.NaN;
    for (int i = 0; i < Math.min(actual.length, expected.length); i++) {
      largest = Math.max(largest, Math.abs(actual[i] - expected[i]));
    }
    return largest;
  }
}
