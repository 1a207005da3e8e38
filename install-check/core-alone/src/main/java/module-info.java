module alone {
  requires dev.heddle.core;
}
