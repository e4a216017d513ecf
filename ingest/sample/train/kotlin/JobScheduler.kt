package jobscheduler

import java.io.IOException
import java.util.PriorityQueue
import java.util.concurrent.ExecutorCompletionService
import java.util.concurrent.Executors
import kotlin.math.pow
import kotlin.random.Random
import kotlin.time.Duration
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds
import kotlin.time.TimeSource

data class RetryPolicy(
    val maxAttempts: Int = 1,
    val firstDelay: Duration = 20.milliseconds,
    val maxDelay: Duration = 5.seconds,
    val isTransient: (Exception) -> Boolean = { false },
) {
    init {
        require(maxAttempts >= 1) { "maxAttempts must be positive, was $maxAttempts" }
    }

    /** The pause before the next attempt, or null if the job should give up. */
    fun delayAfter(attempt: Int, error: Exception): Duration? {
        if (attempt >= maxAttempts || !isTransient(error)) return null
        val ceiling = (firstDelay * 2.0.pow(attempt - 1)).coerceAtMost(maxDelay)
        return ceiling * Random.nextDouble(0.5, 1.0)
    }
}

class JobContext(val name: String, val attempt: Int) {
    fun pause(duration: Duration) = Thread.sleep(duration.inWholeMilliseconds)
}

class Job(
    val name: String,
    val needs: Set<String>,
    val priority: Int,
    val retry: RetryPolicy,
    val action: JobContext.() -> Unit,
)

sealed interface Outcome {
    data class Succeeded(val attempts: Int, val elapsed: Duration) : Outcome
    data class Failed(val attempts: Int, val cause: Exception) : Outcome
    data class Skipped(val blockers: List<String>) : Outcome
}

sealed interface Event {
    val job: Job

    data class Started(override val job: Job) : Event
    data class Retrying(override val job: Job, val error: Exception, val delay: Duration) : Event
    data class Finished(override val job: Job, val outcome: Outcome) : Event
}

@DslMarker
annotation class PipelineDsl

@PipelineDsl
class JobBuilder(private val name: String) {
    var priority = 0
    var retry = RetryPolicy()
    private val needs = mutableSetOf<String>()
    private var action: (JobContext.() -> Unit)? = null

    fun after(vararg names: String) {
        needs += names
    }

    inline fun <reified E : Exception> retryOn(attempts: Int) {
        retry = RetryPolicy(maxAttempts = attempts) { it is E }
    }

    fun perform(block: JobContext.() -> Unit) {
        action = block
    }

    internal fun build() = Job(name, needs, priority, retry, checkNotNull(action) { "$name does nothing" })
}

@PipelineDsl
class PipelineBuilder {
    internal val jobs = linkedMapOf<String, Job>()

    fun job(name: String, configure: JobBuilder.() -> Unit) {
        require(name !in jobs) { "job $name is defined twice" }
        jobs[name] = JobBuilder(name).apply(configure).build()
    }
}

fun pipeline(configure: PipelineBuilder.() -> Unit) = Pipeline(PipelineBuilder().apply(configure).jobs)

class Pipeline internal constructor(private val jobs: Map<String, Job>) {
    private val dependents = jobs.values
        .flatMap { job -> job.needs.map { it to job } }
        .groupBy({ it.first }, { it.second })

    init {
        val checked = mutableSetOf<String>()
        fun visit(name: String, path: List<String>) {
            require(name !in path) { "cycle: ${(path + name).joinToString(" -> ")}" }
            val job = requireNotNull(jobs[name]) { "${path.last()} needs unknown job $name" }
            if (checked.add(name)) job.needs.forEach { visit(it, path + name) }
        }
        jobs.keys.forEach { visit(it, emptyList()) }
    }

    /** Groups the jobs so that each one comes a stage after its last dependency. */
    fun stages(): List<List<String>> {
        val depths = mutableMapOf<String, Int>()
        fun depthOf(name: String): Int = depths.getOrPut(name) {
            jobs.getValue(name).needs.maxOfOrNull { depthOf(it) + 1 } ?: 0
        }
        return jobs.keys.groupBy(::depthOf).toSortedMap().values.toList()
    }

    /** Runs every job. [onEvent] is called from several threads. */
    fun run(workers: Int, onEvent: (Event) -> Unit = {}): Map<String, Outcome> {
        val outcomes = linkedMapOf<String, Outcome>()
        val ready = PriorityQueue(compareByDescending<Job> { it.priority }.thenBy { it.name })
        jobs.values.filterTo(ready) { it.needs.isEmpty() }

        fun settle(job: Job, outcome: Outcome) {
            outcomes[job.name] = outcome
            onEvent(Event.Finished(job, outcome))
            val released = dependents[job.name].orEmpty().filter { outcomes.keys.containsAll(it.needs) }
            for (next in released) {
                val blockers = next.needs.filter { outcomes[it] !is Outcome.Succeeded }
                if (blockers.isEmpty()) ready += next else settle(next, Outcome.Skipped(blockers))
            }
        }

        val pool = Executors.newFixedThreadPool(workers)
        try {
            val completions = ExecutorCompletionService<Pair<Job, Outcome>>(pool)
            var running = 0
            while (outcomes.size < jobs.size) {
                // Holding jobs back until a worker is free lets priorities decide the order.
                while (running < workers) {
                    val next = ready.poll() ?: break
                    onEvent(Event.Started(next))
                    completions.submit { next to next.execute(onEvent) }
                    running++
                }
                val (job, outcome) = completions.take().get()
                running--
                settle(job, outcome)
            }
        } finally {
            pool.shutdownNow()
        }
        return outcomes
    }
}

private fun Job.execute(onEvent: (Event) -> Unit): Outcome {
    val started = TimeSource.Monotonic.markNow()
    var attempt = 0
    while (true) {
        val context = JobContext(name, ++attempt)
        try {
            action(context)
            return Outcome.Succeeded(attempt, started.elapsedNow())
        } catch (e: InterruptedException) {
            throw e
        } catch (e: Exception) {
            val delay = retry.delayAfter(attempt, e) ?: return Outcome.Failed(attempt, e)
            onEvent(Event.Retrying(this, e, delay))
            context.pause(delay)
        }
    }
}

fun Event.describe(): String = when (this) {
    is Event.Started -> "started"
    is Event.Retrying -> "${error.message}, retrying in ${delay.inWholeMilliseconds} ms"
    is Event.Finished -> when (outcome) {
        is Outcome.Succeeded -> "succeeded on attempt ${outcome.attempts} after ${outcome.elapsed}"
        is Outcome.Failed -> "failed on attempt ${outcome.attempts}: ${outcome.cause.message}"
        is Outcome.Skipped -> "skipped because of ${outcome.blockers.joinToString()}"
    }
}

fun main(args: Array<String>) {
    val release = pipeline {
        job("translations") {
            retryOn<IOException>(attempts = 4)
            perform { if (attempt < 3) throw IOException("connection reset") }
        }
        job("assemble") {
            after("translations")
            priority = 10
            perform { pause(50.milliseconds) }
        }
        job("lint") {
            perform { error("two images have no description") }
        }
        job("upload") {
            after("assemble", "lint")
            perform { pause(1.seconds) }
        }
    }
    if ("--dry-run" in args) {
        for ((index, stage) in release.stages().withIndex()) {
            println("Stage ${index + 1}: ${stage.joinToString()}")
        }
        return
    }
    val outcomes = release.run(workers = 2) { println("${it.job.name.padEnd(13)} ${it.describe()}") }
    println("${outcomes.values.count { it is Outcome.Succeeded }} of ${outcomes.size} jobs succeeded")
}
