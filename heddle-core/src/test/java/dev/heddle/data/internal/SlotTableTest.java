package dev.heddle.data.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heddle.Heddle;
import dev.heddle.testkit.Seeds;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

class SlotTableTest {
  /** Sixteen keys share each hash code. */
  private record Key(int number) {
    @Override
    public int hashCode() {
      return number / 16;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Key key && key.number == number;
    }
  }

  @Test
  void threadsAgreeOnEachKeysParcelWhileOthersComeAndGoAndTheTableGrows() throws Exception {
    SplittableRandom seeds = Seeds.random("slot table");
    int keys = 60_000;
    try (Heddle heddle = Heddle.start();
        var threads = Executors.newFixedThreadPool(4)) {
      var space =
          (SlotSpace<Key, String>) heddle.<Key, String>objectSpace("s", Key.class, String.class);
      List<Future<List<Slot<String>>>> views = new ArrayList<>();
      for (int thread = 0; thread < 4; thread++) {
        SplittableRandom random = seeds.split();
        int own = thread;
        views.add(
            threads.submit(
                () -> {
                  List<Slot<String>> view = new ArrayList<>();
                  for (int i = 0; i < keys; i++) {
                    Slot<String> passing = space.at(new Key(8 * random.nextInt(keys) + 1 + own));
                    view.add(space.at(new Key(8 * i)));
                    passing.retire();
                  }
                  return view;
                }));
      }
      for (var view : views) {
        assertThat(view.get().equals(views.getFirst().get())).as("the same parcels").isTrue();
      }
      assertThat(new HashSet<>(space.slots.all()).equals(new HashSet<>(views.getFirst().get())))
          .as("only those are left")
          .isTrue();
    }
  }
}
