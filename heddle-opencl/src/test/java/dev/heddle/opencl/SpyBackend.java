package dev.heddle.opencl;

import dev.heddle.device.DeviceException;
import dev.heddle.device.spi.Backend;
import dev.heddle.device.spi.DeviceInfo;
import dev.heddle.device.spi.Driver;
import dev.heddle.device.spi.Event;
import dev.heddle.device.spi.Function;
import dev.heddle.device.spi.Queue;
import dev.heddle.machine.Settings;
import dev.heddle.queue.internal.Worker;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntPredicate;

/** The real back end, with a record of its calls and a few ways to make it worse. */
final class SpyBackend implements Backend {
  /** A call, the worker that made it or -1, and the batches that had not been seen to end. */
  record Call(String name, int worker, int batches) {}

  final ConcurrentLinkedQueue<Call> calls = new ConcurrentLinkedQueue<>();
  final AtomicInteger batches = new AtomicInteger();
  final AtomicBoolean failNextEnd = new AtomicBoolean();
  final AtomicBoolean refuseNextLaunch = new AtomicBoolean();
  volatile boolean stalled;
  volatile boolean peersReach = true;
  volatile boolean exactFloats = true;

  /** Says for each block size whether a kernel that has just been loaded has room for it. */
  volatile IntPredicate blockFits = _ -> true;

  @Override
  public String name() {
    return "opencl";
  }

  @Override
  public List<Driver> open(Settings settings) {
    return OpenCl.open(settings).stream().map(driver -> watch(Driver.class, driver)).toList();
  }

  List<Call> named(String... names) {
    List<Call> found = new ArrayList<>(calls);
    found.removeIf(call -> !Set.of(names).contains(call.name()));
    return found;
  }

  int count(String... names) {
    return named(names).size();
  }

  private <T> T watch(Class<T> type, Object real) {
    return type.cast(
        Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, new Spy(real)));
  }

  private static DeviceInfo withInexactFloats(DeviceInfo info) {
    return new DeviceInfo(
        info.name(),
        info.language(),
        info.pciAddress(),
        info.memoryBytes(),
        info.maxAllocationBytes(),
        info.alignmentBytes(),
        info.computeUnits(),
        info.maxThreadsPerBlock(),
        info.warpSize(),
        info.isCpu(),
        /* hasExactFloats= */ false,
        info.readsPageableMemory(),
        info.hasSharedMemory());
  }

  private final class Spy implements InvocationHandler {
    private final Object real;

    Spy(Object real) {
      this.real = real;
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
      String name = method.getName();
      if (!name.equals("isDone") && !name.equals("info")) {
        Worker worker = Worker.current();
        calls.add(new Call(name, worker == null ? -1 : worker.id(), batches.get()));
      }
      if (name.equals("reaches")) {
        Object peer = ((Spy) Proxy.getInvocationHandler(arguments[0])).real;
        return peersReach && ((Driver) real).reaches((Driver) peer);
      }
      if (name.equals("launch") && refuseNextLaunch.getAndSet(false)) {
        throw new DeviceException("CL_OUT_OF_RESOURCES");
      }
      if (name.equals("isDone") && stalled) {
        return false;
      }
      if (name.equals("coResidentBlocks") && !blockFits.test((Integer) arguments[0])) {
        return 0;
      }
      if (name.equals("launch")) {
        arguments[0] = ((Spy) Proxy.getInvocationHandler(arguments[0])).real;
      }
      Object result;
      try {
        result = method.invoke(real, arguments);
      } catch (InvocationTargetException e) {
        throw e.getCause();
      }
      if (name.equals("isDone") && (Boolean) result && failNextEnd.getAndSet(false)) {
        throw new DeviceException("illegal address");
      }
      if (name.equals("close") && real instanceof Event) {
        batches.decrementAndGet();
      }
      if (name.equals("end")) {
        batches.incrementAndGet();
        return watch(Event.class, result);
      }
      if (result instanceof DeviceInfo info && !exactFloats) {
        return withInexactFloats(info);
      }
      if (result instanceof Function) {
        return watch(Function.class, result);
      }
      return result instanceof Queue ? watch(Queue.class, result) : result;
    }
  }
}
