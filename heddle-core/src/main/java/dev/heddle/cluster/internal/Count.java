package dev.heddle.cluster.internal;

import dev.heddle.cluster.internal.Notice.Room;
import dev.heddle.cluster.internal.Notice.RoundId;
import dev.heddle.cluster.internal.Notice.Vote;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The count of all members' votes, which does not depend on the order in which they came. */
final class Count {
  // Who said what, by the first member to say it.
  private final Map<String, List<String>> calls = new LinkedHashMap<>();
  private final Map<String, List<String>> objections = new LinkedHashMap<>();
  private final Map<String, List<String>> excesses = new LinkedHashMap<>();
  private final Map<String, List<String>> arrays = new LinkedHashMap<>();

  private int least = Integer.MAX_VALUE;

  Count(List<Vote> votes) {
    Map<Object, List<Vote>> byHardware = new LinkedHashMap<>();
    for (Vote vote : votes.stream().sorted(Comparator.comparingInt(Vote::member)).toList()) {
      if (vote.objection().isEmpty()) {
        add(calls, vote.call(), vote.who());
      } else {
        add(objections, vote.objection(), vote.who());
      }
      if (!vote.array().isBytes()) {
        add(arrays, vote.array() + "[]", vote.who());
      }
      String hardware = vote.room().hardware();
      add(byHardware, hardware.isEmpty() ? vote.member() : hardware, vote);
    }
    byHardware.values().forEach(this::share);
  }

  private static <K, V> void add(Map<K, List<V>> map, K key, V value) {
    map.computeIfAbsent(key, _ -> new ArrayList<>()).add(value);
  }

  private void share(List<Vote> sharers) {
    List<Room> rooms = sharers.stream().map(Vote::room).toList();
    int limit = rooms.stream().mapToInt(Room::limit).min().orElseThrow();
    long asked = rooms.stream().mapToLong(Room::asked).sum();
    least = Math.min(least, limit / sharers.size());
    boolean onlyAsking = asked == 0;
    if (onlyAsking ? limit < sharers.size() : asked > limit) {
      String excess =
          "%d blocks%s, where %d can run at once"
              .formatted(
                  onlyAsking ? sharers.size() : asked,
                  sharers.size() == 1 ? "" : " together on the same hardware",
                  limit);
      sharers.forEach(vote -> add(excesses, excess, vote.who()));
    }
  }

  Notice verdict(RoundId key, String title, int groupKey, int stageBytes) {
    if (!excesses.isEmpty()) {
      String report =
          "%s has too large a grid: %s. The most that fits every member is %d blocks"
              .formatted(title, Roster.byText(excesses, " would have "), least);
      return new Notice.Refusal(key, report, false);
    }
    if (calls.size() > 1) {
      String report = title + " differs between the members: " + Roster.byText(calls, " called ");
      return new Notice.Refusal(key, report, true);
    }
    if (arrays.size() > 1) {
      String report = title + " differs between the members: " + Roster.byText(arrays, " gave ");
      return new Notice.Refusal(key, report, true);
    }
    if (!objections.isEmpty()) {
      String report = title + " is refused by " + Roster.byText(objections, ": ");
      return new Notice.Refusal(key, report, false);
    }
    return new Notice.Consent(key, least, groupKey, stageBytes);
  }
}
