package dev.heddle.graph;

import dev.heddle.Heddle;
import dev.heddle.cluster.Codec;
import dev.heddle.copy.Box;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Date;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Keys of many types, which each rank makes in a way of its own where the type allows that. */
final class RankKeys {
  private RankKeys() {}

  record Order(DayOfWeek day, double price) {}

  /** The usual hash of a record is the same for (0, 31) and (1, 0). */
  record Cell(int row, int column) {}

  record Named(int id, String comment) {
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Named named && named.id == id;
    }

    @Override
    public int hashCode() {
      return 0;
    }

    @Override
    public String toString() {
      return "named";
    }
  }

  /** Its hash and text depend on the JVM, and one field is no part of its identity. */
  static final class Shift {
    private final Set<DayOfWeek> days;
    private final int hash;
    private final int maker;

    Shift(Set<DayOfWeek> days, int maker) {
      this.days = days;
      this.hash = days.hashCode();
      this.maker = maker;
    }

    private Set<DayOfWeek> days() {
      return days;
    }

    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Shift shift && shift.hash == hash && shift.days().equals(days());
    }

    @Override
    public int hashCode() {
      return hash;
    }

    @Override
    public String toString() {
      return days + " of " + maker + " at " + System.identityHashCode(this);
    }
  }

  /** Immutable, with the methods of {@code Object}. */
  static final class Token {
    final int number;

    Token(int number) {
      this.number = number;
    }
  }

  /** Mutable, with the methods of {@code Object}. */
  static class Account {
    int number;
    long visits;

    Account(int number, long visits) {
      this.number = number;
      this.visits = visits;
    }
  }

  static final class CodedAccount extends Account {
    CodedAccount(int number, long visits) {
      super(number, visits);
    }
  }

  static Heddle.Builder withCodecs(Heddle.Builder options) {
    options.codec(
        Shift.class,
        new Codec<>() {
          @Override
          public void write(Shift shift, DataOutput out) throws IOException {
            out.writeByte(shift.days.size());
            for (DayOfWeek day : shift.days) {
              out.writeByte(day.getValue());
            }
          }

          @Override
          public Shift read(DataInput in) throws IOException {
            Set<DayOfWeek> days = new HashSet<>();
            for (int left = in.readByte(); left > 0; left--) {
              days.add(DayOfWeek.of(in.readByte()));
            }
            return new Shift(days, -1);
          }
        });
    return options.codec(
        CodedAccount.class,
        new Codec<>() {
          @Override
          public void write(CodedAccount account, DataOutput out) throws IOException {
            out.writeInt(account.number);
          }

          @Override
          public CodedAccount read(DataInput in) throws IOException {
            return new CodedAccount(in.readInt(), 0);
          }
        });
  }

  /** Returns, for each type, the function from 0 or 1 to one of two keys that differ. */
  static List<IntFunction<Object>> kinds(int rank) {
    return List.of(
        n -> n == 0 ? "Aa" : "BB",
        n -> n == 0 ? 0L : -1L,
        n -> n == 0 ? (Object) 1 : (Object) 1L,
        n -> 0.1 * n,
        n -> (char) n,
        n -> LocalDate.of(2026, 1, 1 + n),
        n -> new BigDecimal(n),
        n -> new UUID(n, n),
        n -> Path.of("file" + n),
        RankKeys::date,
        n -> n == 0 ? String.class : Integer.class,
        n -> Box.of(1 + n),
        n -> DayOfWeek.of(1 + n),
        n -> Optional.of(DayOfWeek.of(1 + n)),
        n -> new Order(DayOfWeek.of(1 + n), 2.5),
        n -> new Cell(n, 31 - 31 * n),
        n -> new Named(n, "of rank " + rank),
        n -> rank == 0 ? List.of(n, 1 - n) : new ArrayList<>(List.of(n, 1 - n)),
        n -> days(n, rank),
        n -> new HashMap<>(Map.of(DayOfWeek.MONDAY, n, DayOfWeek.FRIDAY, 1 - n)),
        n -> new Shift(days(n, rank), rank),
        Token::new,
        n -> new CodedAccount(n, rank));
  }

  @SuppressWarnings("JavaUtilDate") // its text leaves out the milliseconds
  private static Date date(int millis) {
    return new Date(millis);
  }

  static Set<DayOfWeek> days(int first, int rank) {
    List<DayOfWeek> days = List.of(DayOfWeek.values()).subList(first, first + 5);
    return rank == 0
        ? new HashSet<>(days)
        : new LinkedHashSet<>(rank == 1 ? days : days.reversed());
  }
}
