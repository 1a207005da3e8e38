package dev.heddle.trace.internal;

/** Packs what a task uses, and how, into an int that is never zero. */
public final class Uses {
  /** The bits of a parcel's or a task's id. */
  static final int ID_MASK = -1 >>> 2;

  static final int READ = 0;
  static final int WRITE = 1;
  static final int CONTRIBUTION = 2;
  static final int AFTER = 3;

  private Uses() {}

  public static int read(int parcel) {
    return parcel << 2 | READ;
  }

  public static int write(int parcel) {
    return parcel << 2 | WRITE;
  }

  public static int contribution(int parcel) {
    return parcel << 2 | CONTRIBUTION;
  }

  public static int after(int task) {
    return task << 2 | AFTER;
  }

  static int id(int use) {
    return use >>> 2;
  }

  static int mode(int use) {
    return use & 3;
  }
}
