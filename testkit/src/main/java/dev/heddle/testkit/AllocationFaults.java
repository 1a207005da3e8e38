package dev.heddle.testkit;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassHierarchyResolver;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeElement;
import java.lang.classfile.instruction.InvokeDynamicInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.NewObjectInstruction;
import java.lang.classfile.instruction.NewPrimitiveArrayInstruction;
import java.lang.classfile.instruction.NewReferenceArrayInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.net.URL;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Loads Heddle's classes again, with an {@link OutOfMemoryError} possible wherever they allocate. A
 * real full heap takes a collection for each failure, and so reaches few of those places.
 */
@SuppressWarnings(
    "StaticAssignmentOfThrowable") // Its stack trace says where a failed round was struck.
public final class AllocationFaults extends ClassLoader {
  private static final Set<String> ALLOCATING_METHODS =
      Set.of(
          "add",
          "addAll",
          "put",
          "putIfAbsent",
          "computeIfAbsent",
          "merge",
          "copyOf",
          "iterator",
          "stream",
          "toList",
          "toArray",
          "execute",
          "schedule",
          "whenComplete",
          "formatted");

  /** Allocations fail while this is below zero and above minus the length of the shortage. */
  private static final AtomicLong COUNTDOWN = new AtomicLong(Long.MAX_VALUE);

  /** The classes whose initialisers have allocated. They are spared. */
  public static final Set<String> INITIALISED = ConcurrentHashMap.newKeySet();

  private static volatile long shortage;
  private static volatile @Nullable OutOfMemoryError first;

  private final ClassFile classFiles =
      ClassFile.of(
          ClassFile.ClassHierarchyResolverOption.of(
              ClassHierarchyResolver.defaultResolver()
                  .orElse(ClassHierarchyResolver.ofResourceParsing(getParent()))
                  .cached()));

  public AllocationFaults() {
    super(AllocationFaults.class.getClassLoader());
  }

  /** Lets so many allocations succeed, on any thread, and then so many fail. */
  public static void arm(long successes, long failures) {
    first = null;
    shortage = failures;
    COUNTDOWN.set(successes);
  }

  /** Ends the shortage, and returns its first error if it had begun. */
  public static @Nullable OutOfMemoryError disarm() {
    COUNTDOWN.set(Long.MAX_VALUE);
    return first;
  }

  /** Returns the number of allocations since {@link #disarm}. */
  public static long count() {
    return Long.MAX_VALUE - COUNTDOWN.get();
  }

  public static @Nullable OutOfMemoryError first() {
    return first;
  }

  /** Is called before each allocation. */
  public static void allocate() {
    long left = COUNTDOWN.decrementAndGet();
    if (left < 0 && left >= -shortage && !isInInitialiser()) {
      var error = new OutOfMemoryError("injected");
      if (first == null) {
        first = error;
      }
      throw error;
    }
  }

  private static boolean isInInitialiser() {
    return StackWalker.getInstance()
        .walk(
            frames ->
                frames.anyMatch(
                    frame -> frame.getMethodName().equals(ConstantDescs.CLASS_INIT_NAME)));
  }

  /** Is called before each allocation in a class's initialiser. */
  public static void initialise() {
    INITIALISED.add(
        StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE)
            .getCallerClass()
            .getName());
  }

  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    if (!name.startsWith("dev.heddle.") || name.equals(AllocationFaults.class.getName())) {
      return super.loadClass(name, resolve);
    }
    synchronized (getClassLoadingLock(name)) {
      Class<?> loaded = findLoadedClass(name);
      return loaded != null ? loaded : define(name);
    }
  }

  private Class<?> define(String name) throws ClassNotFoundException {
    URL file = getParent().getResource(name.replace('.', '/') + ".class");
    if (file == null) {
      throw new ClassNotFoundException(name);
    }
    try (InputStream in = file.openStream()) {
      byte[] code = in.readAllBytes();
      if (!file.getPath().contains("/test-classes/") && !name.startsWith("dev.heddle.testkit.")) {
        code = withFaults(code);
      }
      return defineClass(name, code, 0, code.length);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private byte[] withFaults(byte[] code) {
    byte[] failing = classFiles.transformClass(classFiles.parse(code), calling("allocate", false));
    return classFiles.transformClass(classFiles.parse(failing), calling("initialise", true));
  }

  private static ClassTransform calling(String hook, boolean inInitialisers) {
    ClassDesc self = ClassDesc.of(AllocationFaults.class.getName());
    return ClassTransform.transformingMethodBodies(
        method -> method.methodName().equalsString(ConstantDescs.CLASS_INIT_NAME) == inInitialisers,
        (out, element) -> {
          if (allocates(element)) {
            out.invokestatic(self, hook, ConstantDescs.MTD_void);
          }
          out.with(element);
        });
  }

  private static boolean allocates(CodeElement element) {
    return switch (element) {
      case NewObjectInstruction _, NewPrimitiveArrayInstruction _, NewReferenceArrayInstruction _ ->
          true;
      // A lambda that captures nothing allocates only when it is first linked.
      case InvokeDynamicInstruction site ->
          site.typeSymbol().parameterCount() > 0 && !site.name().stringValue().endsWith("Switch");
      case InvokeInstruction call ->
          call.owner().asInternalName().startsWith("java/")
              && !call.owner().asInternalName().contains("/atomic/")
              && ALLOCATING_METHODS.contains(call.name().stringValue());
      default -> false;
    };
  }
}
