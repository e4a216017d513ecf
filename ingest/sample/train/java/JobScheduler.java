import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;

/** Runs jobs on a thread pool as soon as everything they depend on has succeeded. */
public final class JobScheduler implements AutoCloseable {

    @FunctionalInterface
    public interface Task {
        void run(int attempt) throws Exception;
    }

    public record RetryPolicy(int maxAttempts, Duration firstDelay, Predicate<Exception> retryable) {
        public static final RetryPolicy NEVER = new RetryPolicy(1, Duration.ZERO, error -> false);

        public RetryPolicy {
            if (maxAttempts < 1) {
                throw new IllegalArgumentException("maxAttempts must be positive: " + maxAttempts);
            }
            Objects.requireNonNull(firstDelay, "firstDelay");
        }

        public static RetryPolicy onIoErrors(int maxAttempts) {
            return new RetryPolicy(maxAttempts, Duration.ofMillis(20), IOException.class::isInstance);
        }

        boolean allowsRetry(int attempt, Exception error) {
            return attempt < maxAttempts && retryable.test(error);
        }

        /** Doubles with each attempt; the jitter keeps retries from arriving together. */
        long delayMillis(int attempt) {
            long ceiling = firstDelay.toMillis() << Math.min(attempt - 1, 10);
            return ThreadLocalRandom.current().nextLong(ceiling / 2, ceiling + 1);
        }
    }

    public record Job(String name, List<String> dependencies, RetryPolicy retry, Task task) {
        public Job {
            dependencies = List.copyOf(dependencies);
        }

        public static Job of(String name, Task task) {
            return new Job(name, List.of(), RetryPolicy.NEVER, task);
        }

        public Job after(String... names) {
            return new Job(name, List.of(names), retry, task);
        }

        public Job retrying(RetryPolicy policy) {
            return new Job(name, dependencies, policy, task);
        }
    }

    public sealed interface Outcome {
        String describe();
    }

    public record Succeeded(int attempts, Duration elapsed) implements Outcome {
        @Override
        public String describe() {
            return "succeeded on attempt %d in %d ms".formatted(attempts, elapsed.toMillis());
        }
    }

    public record Failed(int attempts, Throwable cause) implements Outcome {
        @Override
        public String describe() {
            return "failed on attempt %d: %s".formatted(attempts, cause.getMessage());
        }
    }

    public record Skipped(String blocker) implements Outcome {
        @Override
        public String describe() {
            return "skipped because " + blocker + " did not succeed";
        }
    }

    private final ScheduledExecutorService pool;

    public JobScheduler(int workers) {
        var ids = new AtomicInteger();
        pool = Executors.newScheduledThreadPool(
                workers, runnable -> new Thread(runnable, "worker-" + ids.incrementAndGet()));
    }

    /** Blocks until every job has an outcome; the result is in dependency order. */
    public Map<String, Outcome> run(List<Job> jobs) {
        Map<String, CompletableFuture<Outcome>> futures = new LinkedHashMap<>();
        for (Job job : inDependencyOrder(jobs)) {
            var upstream = job.dependencies().stream().map(futures::get).toList();
            futures.put(job.name(), CompletableFuture
                    .allOf(upstream.toArray(CompletableFuture<?>[]::new))
                    .thenCompose(ignored -> start(job, upstream)));
        }
        Map<String, Outcome> outcomes = new LinkedHashMap<>();
        futures.forEach((name, future) -> outcomes.put(name, future.join()));
        return outcomes;
    }

    private CompletableFuture<Outcome> start(Job job, List<CompletableFuture<Outcome>> upstream) {
        for (int i = 0; i < upstream.size(); i++) {
            if (!(upstream.get(i).join() instanceof Succeeded)) {
                return CompletableFuture.completedFuture(new Skipped(job.dependencies().get(i)));
            }
        }
        var result = new CompletableFuture<Outcome>();
        pool.execute(() -> attempt(job, 1, result));
        return result;
    }

    private void attempt(Job job, int number, CompletableFuture<Outcome> result) {
        long started = System.nanoTime();
        try {
            job.task().run(number);
            result.complete(new Succeeded(number, Duration.ofNanos(System.nanoTime() - started)));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            result.complete(new Failed(number, e));
        } catch (Exception e) {
            if (job.retry().allowsRetry(number, e)) {
                // Rescheduling, unlike sleeping, leaves the worker free in the meantime.
                long delay = job.retry().delayMillis(number);
                pool.schedule(() -> attempt(job, number + 1, result), delay, TimeUnit.MILLISECONDS);
            } else {
                result.complete(new Failed(number, e));
            }
        } catch (Error e) {
            result.completeExceptionally(e);
        }
    }

    private static List<Job> inDependencyOrder(List<Job> jobs) {
        Map<String, Job> byName = new LinkedHashMap<>();
        for (Job job : jobs) {
            if (byName.putIfAbsent(job.name(), job) != null) {
                throw new IllegalArgumentException("duplicate job " + job.name());
            }
        }
        Map<String, Job> ordered = new LinkedHashMap<>();
        for (String name : byName.keySet()) {
            visit(name, byName, new ArrayList<>(), ordered);
        }
        return List.copyOf(ordered.values());
    }

    private static void visit(
            String name, Map<String, Job> byName, List<String> path, Map<String, Job> ordered) {
        if (ordered.containsKey(name)) {
            return;
        }
        if (path.contains(name)) {
            throw new IllegalArgumentException("cycle: " + String.join(" -> ", path) + " -> " + name);
        }
        Job job = byName.get(name);
        if (job == null) {
            throw new IllegalArgumentException("unknown job " + name + " required by " + path);
        }
        path.add(name);
        for (String dependency : job.dependencies()) {
            visit(dependency, byName, path, ordered);
        }
        path.remove(path.size() - 1);
        ordered.put(name, job);
    }

    /** Waits briefly for running jobs before interrupting them. */
    @Override
    public void close() {
        pool.shutdown();
        try {
            if (!pool.awaitTermination(5, TimeUnit.SECONDS)) {
                pool.shutdownNow();
            }
        } catch (InterruptedException e) {
            pool.shutdownNow();
            Thread.currentThread().interrupt();
        }
    }

    public static void main(String[] args) {
        Task download = attempt -> {
            if (attempt < 3) {
                throw new IOException("the mirror timed out");
            }
        };
        Task audit = attempt -> {
            throw new IllegalStateException("a dependency has no licence");
        };
        List<Job> release = List.of(
                Job.of("download", download).retrying(RetryPolicy.onIoErrors(4)),
                Job.of("compile", attempt -> Thread.sleep(40)).after("download"),
                Job.of("test", attempt -> Thread.sleep(60)).after("compile"),
                Job.of("audit", audit).after("download"),
                Job.of("publish", attempt -> System.out.println("published")).after("test", "audit"));

        try (var scheduler = new JobScheduler(3)) {
            Map<String, Outcome> outcomes = scheduler.run(release);
            outcomes.forEach(
                    (name, outcome) -> System.out.printf("%-10s %s%n", name, outcome.describe()));
            long succeeded = outcomes.values().stream().filter(Succeeded.class::isInstance).count();
            System.out.printf("%d of %d jobs succeeded%n", succeeded, outcomes.size());
        }
    }
}
