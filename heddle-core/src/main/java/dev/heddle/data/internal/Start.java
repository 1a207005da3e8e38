package dev.heddle.data.internal;

/** What the memory that a task is given holds when its body starts. */
public enum Start {
  /** The data as earlier tasks left it, which is zeros if none has written it. */
  CONTENTS,
  ZEROS,
  /** The identity of a reduction's operator, where that is not all zero bytes. */
  IDENTITY,
  /** Whatever happens to be there, since the body fills all of it. */
  ANYTHING
}
