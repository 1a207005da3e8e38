package dev.heddle.queue.internal;

import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.INIT_NAME;
import static java.lang.constant.ConstantDescs.MTD_void;

import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.invoke.MethodHandles;

/**
 * Makes a {@link StackOverflowError} strike where a caller enters Heddle, and not in the middle of
 * a protocol that other threads depend on. No lock-free queue survives one between two of its
 * steps.
 *
 * <p>A check calls a method with a huge interpreter frame. The JVM probes the stack for that frame
 * even in compiled code, which may have to deoptimise, so the check costs one store for each page
 * where a recursion would cost a microsecond. Java source cannot declare such a frame briefly.
 */
public final class StackRoom {
  /** Enough to run the engine and load its classes, interpreted. */
  private static final int CALL_BYTES = 32 << 10;

  /** More, so that what a caller opens it can also use and close, from a slightly deeper frame. */
  private static final int OPEN_BYTES = 48 << 10;

  /**
   * Longer than any method that HotSpot inlines, which would move the probe to the caller's entry.
   */
  private static final int CODE_BYTES = 400;

  private static final Runnable CALL = frameOf(CALL_BYTES);
  private static final Runnable OPEN = frameOf(OPEN_BYTES);

  /** Never set, which no compiler can know: a branch on it is a place to deoptimise. */
  static volatile boolean never;

  private StackRoom() {}

  /** Throws a {@link StackOverflowError} unless the stack has room for a call into Heddle. */
  public static void check() {
    CALL.run();
  }

  /** Like {@link #check}, for a call that opens something. */
  public static void checkToOpen() {
    OPEN.run();
  }

  private static Runnable frameOf(int bytes) {
    byte[] code =
        ClassFile.of()
            .build(
                ClassDesc.of(StackRoom.class.getPackageName(), "LargeFrame"),
                type ->
                    type.withInterfaceSymbols(ClassDesc.of(Runnable.class.getName()))
                        .withMethodBody(
                            INIT_NAME,
                            MTD_void,
                            ClassFile.ACC_PUBLIC,
                            body ->
                                body.aload(0)
                                    .invokespecial(CD_Object, INIT_NAME, MTD_void)
                                    .return_())
                        .withMethodBody(
                            "run", MTD_void, ClassFile.ACC_PUBLIC, body -> probe(body, bytes)));
    try {
      Class<?> type = MethodHandles.lookup().defineHiddenClass(code, true).lookupClass();
      return (Runnable) type.getConstructor().newInstance();
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Cannot define the stack probe", e);
    }
  }

  private static void probe(CodeBuilder body, int bytes) {
    for (int i = 0; i < CODE_BYTES; i++) {
      body.nop();
    }
    body.getstatic(ClassDesc.of(StackRoom.class.getName()), "never", ConstantDescs.CD_boolean)
        .ifThen(then -> then.invokestatic(ClassDesc.of(Thread.class.getName()), "yield", MTD_void))
        .iconst_0()
        .istore(bytes / Long.BYTES)
        .return_();
  }
}
