package dev.heddle.mpi;

import dev.heddle.cluster.ClusterException;
import dev.heddle.machine.Settings;
import dev.heddle.machine.internal.NativeSupport;
import dev.heddle.machine.internal.SettingValues;
import dev.heddle.machine.internal.SignalGuard;
import java.util.List;
import java.util.Optional;

/** A family of MPI libraries that share an ABI and a launcher. */
public enum Flavour {
  OPENMPI("Open MPI", "libmpi.so.40"),
  MPICH("MPICH", "libmpich.so.12", "libmpi.so.12");

  /** The setting that names a flavour, or says {@code auto}. */
  public static final String SETTING = "mpi";

  private enum Choice {
    AUTO,
    OPENMPI,
    MPICH
  }

  private final String title;

  @SuppressWarnings("ImmutableEnumChecker") // Made by List.of.
  final List<String> libraries;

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
    return SignalGuard.around(() -> Mpi.load(libraries).name);
  }
}
