package dev.heddle.cluster.internal;

import dev.heddle.machine.Place;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Who is in a team, and on which ranks. Immutable. */
final class Roster {
  private static final int MOST_NAMED = 8;

  final List<Place> members;

  /** The ranks that have members, in ascending order. The first is the team's leader. */
  final List<Integer> ranks;

  /** The most members that one rank has. */
  final int mostPerRank;

  private final SortedMap<Integer, List<Integer>> byRank = new TreeMap<>();
  private final int[] slots;

  /**
   * Takes places that name their ranks.
   *
   * @throws IllegalArgumentException unless a rank with several members has distinct devices
   */
  Roster(List<Place> members) {
    if (members.isEmpty()) {
      throw new IllegalArgumentException("A team has at least one member");
    }
    this.members = List.copyOf(members);
    for (int member = 0; member < size(); member++) {
      byRank.computeIfAbsent(rankOf(member), _ -> new ArrayList<>()).add(member);
    }
    byRank.replaceAll((_, own) -> List.copyOf(own));
    byRank.values().forEach(this::checkApart);
    ranks = List.copyOf(byRank.keySet());
    mostPerRank = byRank.values().stream().mapToInt(List::size).max().orElseThrow();
    slots = new int[size()];
    int first = 0;
    for (List<Integer> own : byRank.values()) {
      for (int n = 0; n < own.size(); n++) {
        slots[own.get(n)] = first + n;
      }
      first += mostPerRank;
    }
  }

  private void checkApart(List<Integer> own) {
    List<Place> places = own.stream().map(members::get).toList();
    long devices = places.stream().filter(p -> p.deviceIndex().isPresent()).distinct().count();
    if (own.size() > 1 && devices < own.size()) {
      throw new IllegalArgumentException(
          "Several members on one rank must be different devices, not " + list(places));
    }
  }

  int size() {
    return members.size();
  }

  int leader() {
    return ranks.getFirst();
  }

  int rankOf(int member) {
    return members.get(member).rankId().orElseThrow();
  }

  List<Integer> membersOn(int rank) {
    return byRank.getOrDefault(rank, List.of());
  }

  /** Returns a member's place when each rank in turn has {@link #mostPerRank} places. */
  int slotOf(int member) {
    return slots[member];
  }

  /** Returns the position of a member's rank in {@link #ranks}. */
  int positionOf(int member) {
    return slots[member] / mostPerRank;
  }

  /** Returns a number that tells different lists of members apart, alike on every rank. */
  long digest() {
    long digest = 0;
    for (char letter : members.toString().toCharArray()) {
      digest = Long.rotateLeft(digest ^ letter, 23) * 0x9e3779b97f4a7c15L;
    }
    return digest;
  }

  String nameOf(int member) {
    return "member " + member + " (" + members.get(member) + ")";
  }

  /** Names the first few of a list for a report. */
  static String list(Collection<?> items) {
    String named =
        items.stream().limit(MOST_NAMED).map(Object::toString).collect(Collectors.joining(", "));
    int more = items.size() - MOST_NAMED;
    return more > 0 ? named + " and " + more + " more" : named;
  }

  /** Says for the first few texts who gave them, as "who, who{@code verb}text; ...". */
  static String byText(Map<String, List<String>> whoByText, String verb) {
    String said =
        whoByText.entrySet().stream()
            .limit(MOST_NAMED)
            .map(entry -> list(entry.getValue()) + verb + entry.getKey())
            .collect(Collectors.joining("; "));
    return whoByText.size() > MOST_NAMED ? said + "; ..." : said;
  }
}
