package dev.heddle.graph.internal;

import dev.heddle.trace.internal.Names;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** The stack traces of a {@link Survey}, without the frames that say nothing about the program. */
final class Stacks {
  private static final int MAX_STACKS = 6;
  private static final int MAX_TASKS_PER_STACK = 3;
  private static final int MAX_FRAMES = 16;
  private static final int MAX_FRAMES_OF_CALLER = 3;

  private static final Pattern ENGINE = Pattern.compile("dev\\.heddle\\.\\w+\\.internal\\..*");

  private Stacks() {}

  /**
   * Returns lines for the running tasks. Those at the same place share a trace, and the rarest
   * comes first: of many threads at one lock, the cause is the one that is elsewhere.
   */
  static List<String> ofBodies(Map<Thread, TaskNode> running) {
    Map<List<String>, List<String>> tasksByStack = new LinkedHashMap<>();
    running.entrySet().stream()
        .sorted(Comparator.comparingLong(entry -> entry.getValue().sequence))
        .forEach(
            entry ->
                tasksByStack
                    .computeIfAbsent(ofBody(entry.getKey()), _ -> new ArrayList<>())
                    .add(Names.of(entry.getValue()) + " runs on " + name(entry.getKey())));
    List<String> lines = new ArrayList<>();
    int omitted = running.size();
    for (var group :
        tasksByStack.entrySet().stream()
            .sorted(Comparator.comparingInt(group -> group.getValue().size()))
            .limit(MAX_STACKS)
            .toList()) {
      omitted -= group.getValue().size();
      lines.addAll(Diagnosis.first(group.getValue(), MAX_TASKS_PER_STACK, " at the same place"));
      group.getKey().forEach(frame -> lines.add("  " + frame));
    }
    if (omitted > 0) {
      lines.add("and " + omitted + " more run");
    }
    return lines;
  }

  static String name(Thread thread) {
    return "thread \"%s\" (%s)".formatted(Names.of(thread.getName()), thread.getState());
  }

  private static List<String> ofBody(Thread thread) {
    return format(
        Arrays.stream(thread.getStackTrace())
            .takeWhile(frame -> !frame.getClassName().equals(Execution.class.getName()))
            .toList());
  }

  /** Returns where a thread is; for one that is inside the engine, only where it went in. */
  static List<String> ofProgram(Thread thread) {
    List<StackTraceElement> frames = List.of(thread.getStackTrace());
    int inside = 0;
    for (int i = 0; i < frames.size(); i++) {
      String type = frames.get(i).getClassName();
      if (ENGINE.matcher(type).matches()) {
        inside = i + 1;
      } else if (!type.startsWith("java.") && !type.startsWith("jdk.")) {
        break;
      }
    }
    int end = inside == 0 ? frames.size() : Math.min(frames.size(), inside + MAX_FRAMES_OF_CALLER);
    return format(frames.subList(inside, end));
  }

  private static List<String> format(List<StackTraceElement> frames) {
    List<String> all = frames.stream().map(frame -> "at " + Names.of(frame)).toList();
    return Diagnosis.first(all, MAX_FRAMES, " frame(s)");
  }
}
