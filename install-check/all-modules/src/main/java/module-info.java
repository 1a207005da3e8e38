module whole {
  requires dev.heddle.linalg;

  opens whole to
      dev.heddle.core;
}
