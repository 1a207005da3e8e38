package dev.heddle.graph;

/** Runs an action near the end of the calling thread's stack. */
final class StackEnd {
  /** Of the smallest compiled frames, these are more than Heddle asks to be free. */
  static final int MOST_FRAMES = 4000;

  private final Runnable action;
  private int framesLeft;

  private StackEnd(int frames, Runnable action) {
    this.framesLeft = frames;
    this.action = action;
  }

  /** Runs the action with room for so many small frames. */
  static void run(int frames, Runnable action) {
    new StackEnd(frames, action).descend();
  }

  @SuppressWarnings("InfiniteRecursion") // The end of the stack ends it.
  private void descend() {
    try {
      descend();
    } catch (StackOverflowError overflow) {
      if (framesLeft < 0) {
        throw overflow;
      }
    }
    if (framesLeft >= 0 && framesLeft-- == 0) {
      action.run();
    }
  }
}
