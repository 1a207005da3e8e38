package dev.heddle.device.internal;

import dev.heddle.device.DeviceException;
import dev.heddle.device.spi.DeviceInfo;
import dev.heddle.device.spi.Driver;
import dev.heddle.device.spi.Function;
import dev.heddle.device.spi.Language;
import dev.heddle.queue.AsyncValue;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * Compiles and loads one device's kernels, off the workers and once for each version of their
 * headers. Thread-safe.
 */
final class Programs {
  /** Runs a driver call that might wait for a persistent kernel, at a time when none runs. */
  interface Gate {
    Function pass(Callable<Function> call) throws Exception;
  }

  private record Key(KernelDefinition kernel, boolean collective, String headerDigest) {}

  private final Site site;
  private final BinaryCache cache;
  private final Gate gate;
  private final Map<Key, AsyncValue<Function>> functions = new ConcurrentHashMap<>();
  private final Map<KernelDefinition, Headers> latestHeaders = new ConcurrentHashMap<>();
  private final Turnstile builds = new Turnstile();

  /** Not the pool's blocking lane, whose every thread may be waiting for a build. */
  private final ThreadPoolExecutor builders;

  Programs(Site site, BinaryCache cache, Gate gate) {
    this.site = site;
    this.cache = cache;
    this.gate = gate;
    builders = onDemand(site, "compiler", Math.max(2, site.pool().workers()));
  }

  /** Returns an executor whose threads end when they have nothing to do. */
  static ThreadPoolExecutor onDemand(Site site, String role, int threads) {
    var executor =
        new ThreadPoolExecutor(
            threads,
            threads,
            1,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            body -> site.pool().newThread(role, body));
    executor.allowCoreThreadTimeOut(true);
    return executor;
  }

  /** Returns a kernel's function for launches, or why it does not compile. */
  AsyncValue<Function> get(KernelDefinition kernel) {
    return get(kernel, /* collective= */ false);
  }

  /** Returns a portable kernel's function for collective launches, or why it does not compile. */
  AsyncValue<Function> getCollective(KernelDefinition kernel) {
    return get(kernel, /* collective= */ true);
  }

  private AsyncValue<Function> get(KernelDefinition kernel, boolean collective) {
    Headers headers = kernel.hasHeaders() ? headersOf(kernel) : Headers.NONE;
    var key = new Key(kernel, collective, headers.digest());
    AsyncValue<Function> known = functions.get(key);
    if (known != null) {
      return known;
    }
    AsyncValue<Function> fresh = AsyncValue.pending();
    known = functions.putIfAbsent(key, fresh);
    if (known != null) {
      return known;
    }
    inBackground(fresh, () -> buildForLaunch(kernel, collective, headers));
    return fresh;
  }

  private Headers headersOf(KernelDefinition kernel) {
    Headers headers = latestHeaders.get(kernel);
    if (headers == null || !headers.areUntouched()) {
      headers = new Headers(kernel.text(), Instant.now());
      latestHeaders.put(kernel, headers);
    }
    return headers;
  }

  private Function buildForLaunch(KernelDefinition kernel, boolean collective, Headers headers)
      throws Exception {
    DeviceInfo info = site.driver().info();
    String source =
        collective
            ? Translator.forCollective(kernel, info.language(), info.warpSize())
            : Translator.forLaunch(kernel, info.language(), info.warpSize());
    Language language = Objects.requireNonNullElse(kernel.language(), info.language());
    try {
      return build(language, source, headers, Translator.entryName(kernel), gate);
    } catch (DeviceException e) {
      throw new DeviceException(
          "Kernel %s does not compile for %s: %s".formatted(kernel.name(), site, e.getMessage()),
          e);
    }
  }

  /** Runs something slow on a thread that may block, and ends a value with its outcome. */
  <T> void inBackground(AsyncValue<T> outcome, Callable<T> slow) {
    inBackground(builders, outcome, slow);
  }

  /** Likewise, on given threads. The device's closing waits for it. */
  <T> void inBackground(Executor threads, AsyncValue<T> outcome, Callable<T> slow) {
    if (!builds.enter()) {
      outcome.fail(site.closedFailure());
      return;
    }
    try {
      outcome.whenDone((_, _) -> builds.leave());
    } catch (OutOfMemoryError full) {
      builds.leave();
      outcome.fail(full);
      return;
    }
    try {
      threads.execute(
          () -> {
            try {
              outcome.complete(slow.call());
            } catch (Throwable failure) {
              outcome.fail(failure);
            }
          });
    } catch (RuntimeException | OutOfMemoryError refused) {
      outcome.fail(refused);
    }
  }

  /** Compiles a source unless it is cached, and loads it. Blocks. */
  Function build(Language language, String text, Headers headers, String entry, Gate loading)
      throws Exception {
    Driver driver = site.driver();
    // The comment sets versions apart in the driver's own cache too, which may see only the text.
    String version = headers.areComplete() ? headers.digest() : UUID.randomUUID().toString();
    String source = version.isEmpty() ? text : text + "\n\n// Headers " + version + "\n";
    String key = BinaryCache.key(driver.compilerIdentity(language), language.name(), source);
    Optional<byte[]> cached = cache.read(key);
    if (cached.isPresent()) {
      try {
        return loading.pass(() -> driver.load(cached.get(), entry));
      } catch (DeviceException stale) {
        Site.LOG.log(System.Logger.Level.DEBUG, "A cached kernel is compiled anew", stale);
      }
    }
    byte[] binary = driver.compile(language, source);
    // Not if a header could not be found, or was edited meanwhile.
    if (version.isEmpty() || new Headers(text, Instant.now()).digest().equals(version)) {
      cache.write(key, binary);
    }
    return loading.pass(() -> driver.load(binary, entry));
  }

  /** Refuses all further builds if none is under way, and tells whether it does. */
  boolean trySeal() {
    return builds.tryClose();
  }

  void close() {
    builders.shutdown();
    for (AsyncValue<Function> function : functions.values()) {
      if (function.isDone() && function.failure().isEmpty()) {
        Site.closeQuietly(function.resultNow());
      }
    }
  }
}
