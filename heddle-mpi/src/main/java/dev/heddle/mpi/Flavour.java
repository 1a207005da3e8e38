package dev.heddle.mpi;

import dev.heddle.cluster.ClusterException;
import dev.heddle.cluster.spi.Launch;
import dev.heddle.machine.Settings;
import dev.heddle.machine.internal.NativeSupport;
import dev.heddle.machine.internal.SettingValues;
import dev.heddle.machine.internal.SignalGuard;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A family of MPI libraries that share an ABI and a launcher. */
public enum Flavour {
  OPENMPI("Open MPI", "libmpi.so.40"),
  /** The name that a distribution uses is last, so that an environment module's library wins. */
  MPICH("MPICH", "libmpi.so.12", "libmpi_cray.so.12", "libmpich.so.12");

  /** The setting that names a flavour, or says {@code auto}. */
  public static final String SETTING = "mpi";

  /** The setting that names the library's file. */
  static final String LIBRARY_SETTING = "mpi-library";

  private enum Choice {
    AUTO,
    OPENMPI,
    MPICH
  }

  private final String title;

  @SuppressWarnings("ImmutableEnumChecker") // Made by List.of.
  private final List<String> libraries;

  Flavour(String title, String... libraries) {
    this.title = title;
    this.libraries = List.of(libraries);
  }

  /**
   * Returns the flavour that the settings insist on, if any.
   *
   * @throws IllegalArgumentException if the setting cannot be read
   */
  public static Optional<Flavour> chosenBy(Settings settings) {
    return SettingValues.choice(settings, SETTING, Choice.class)
        .filter(choice -> choice != Choice.AUTO)
        .map(choice -> valueOf(choice.name()));
  }

  /** Returns the libraries to try: those that the settings insist on, or the launcher's first. */
  static List<String> librariesFor(Launch launch) {
    Settings settings = Settings.load();
    Stream<Flavour> byLauncher =
        launch.expectsMpich() ? Stream.of(MPICH, OPENMPI) : Stream.of(OPENMPI, MPICH);
    return chosenBy(settings)
        .map(Stream::of)
        .orElse(byLauncher)
        .flatMap(flavour -> flavour.libraries(settings).stream())
        .distinct()
        .toList();
  }

  private List<String> libraries(Settings settings) {
    return settings.get(LIBRARY_SETTING).map(List::of).orElse(libraries);
  }

  /** Returns the name that people know it by. */
  public String title() {
    return title;
  }

  /**
   * Loads this flavour's library without starting MPI, and returns its file's name.
   *
   * @throws ClusterException that says why it cannot be loaded
   */
  public String load() {
    NativeSupport.Obstacle obstacle = NativeSupport.obstacle();
    if (obstacle != null) {
      throw new ClusterException("MPI is out of reach: " + obstacle.reason());
    }
    Mpi mpi = SignalGuard.around(() -> Mpi.load(libraries(Settings.load())));
    if (mpi.flavour != this) {
      throw new ClusterException(mpi.name + " is a library of " + mpi.flavour.title);
    }
    return mpi.name;
  }
}
