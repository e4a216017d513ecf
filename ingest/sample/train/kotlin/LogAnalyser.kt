package loganalyser

import java.io.File
import java.io.IOException
import java.time.Duration
import java.time.OffsetDateTime
import java.time.ZoneOffset
import java.time.format.DateTimeFormatter
import java.util.Locale
import kotlin.math.ceil
import kotlin.math.floor
import kotlin.system.exitProcess

// The combined log format, followed by the request time in seconds.
private val LINE = Regex(
    """(\S+) \S+ \S+ \[([^]]+)] "([A-Z]+) (\S+) [^"]*" (\d{3}) (\d+|-) "[^"]*" "([^"]*)" ([\d.]+)""",
)
private val TIMESTAMP = DateTimeFormatter.ofPattern("dd/MMM/yyyy:HH:mm:ss Z", Locale.US)
private val CRAWLERS = listOf("bot", "crawler", "spider")

enum class StatusClass(val codes: IntRange) {
    INFORMATIONAL(100..199),
    SUCCESS(200..299),
    REDIRECT(300..399),
    CLIENT_ERROR(400..499),
    SERVER_ERROR(500..599);

    val label: String get() = name.lowercase().replace('_', ' ')

    companion object {
        fun of(code: Int): StatusClass? = entries.find { code in it.codes }
    }
}

data class Visitor(val address: String, val agent: String) {
    val isCrawler: Boolean get() = CRAWLERS.any { agent.contains(it, ignoreCase = true) }
}

data class Request(
    val visitor: Visitor,
    val time: OffsetDateTime,
    val method: String,
    val path: String,
    val status: StatusClass,
    val bytes: Long,
    val millis: Double,
) {
    val route: String
        get() = path.split('/').joinToString("/", prefix = "$method ") {
            if (it.toLongOrNull() != null) "{id}" else it
        }
}

fun String.toRequestOrNull(): Request? {
    val match = LINE.matchEntire(this) ?: return null
    val (address, time, method, target, status, bytes, agent, seconds) = match.destructured
    return Request(
        visitor = Visitor(address, agent),
        time = runCatching { OffsetDateTime.parse(time, TIMESTAMP) }.getOrNull() ?: return null,
        method = method,
        path = target.substringBefore('?'),
        status = StatusClass.of(status.toInt()) ?: return null,
        bytes = bytes.toLongOrNull() ?: 0,
        millis = (seconds.toDoubleOrNull() ?: return null) * 1000,
    )
}

@JvmInline
value class Session(private val requests: List<Request>) {
    val entryPage: String get() = requests.first().path
    val length: Duration get() = Duration.between(requests.first().time, requests.last().time)
    val bounced: Boolean get() = requests.size == 1
}

/** Starts a new chunk wherever [isBoundary] holds for two neighbours. */
fun <T> Iterable<T>.splitWhen(isBoundary: (T, T) -> Boolean): List<List<T>> {
    val chunks = mutableListOf<MutableList<T>>()
    for (item in this) {
        val current = chunks.lastOrNull()
        if (current == null || isBoundary(current.last(), item)) {
            chunks.add(mutableListOf(item))
        } else {
            current.add(item)
        }
    }
    return chunks
}

fun List<Request>.sessions(gap: Duration): List<Session> =
    sortedBy { it.time }
        .groupBy { it.visitor }
        .values
        .flatMap { visits -> visits.splitWhen { a, b -> Duration.between(a.time, b.time) > gap } }
        .map(::Session)

class Distribution(values: List<Double>) {
    private val sorted = values.sorted()

    /** Interpolates linearly between the two nearest ranks. */
    operator fun get(percent: Int): Double {
        val rank = sorted.lastIndex * percent / 100.0
        val below = sorted[floor(rank).toInt()]
        val above = sorted[ceil(rank).toInt()]
        return below + (above - below) * (rank - floor(rank))
    }
}

data class Options(
    val files: List<File> = emptyList(),
    val top: Int = 10,
    val gap: Duration = Duration.ofMinutes(30),
    val includeCrawlers: Boolean = true,
)

tailrec fun parseOptions(args: List<String>, options: Options = Options()): Options {
    val flag = args.firstOrNull() ?: return options
    fun number() = requireNotNull(args.getOrNull(1)?.toIntOrNull()?.takeIf { it > 0 }) {
        "$flag needs a positive number"
    }
    return when (flag) {
        "--top" -> parseOptions(args.drop(2), options.copy(top = number()))
        "--gap" -> parseOptions(args.drop(2), options.copy(gap = Duration.ofMinutes(number().toLong())))
        "--no-bots" -> parseOptions(args.drop(1), options.copy(includeCrawlers = false))
        else -> {
            require(!flag.startsWith("-")) { "unknown option $flag" }
            parseOptions(args.drop(1), options.copy(files = options.files + File(flag)))
        }
    }
}

fun report(requests: List<Request>, options: Options): String = buildString {
    appendLine("${requests.size} requests, ${requests.sumOf { it.bytes }} bytes")
    for ((status, count) in requests.groupingBy { it.status }.eachCount().toSortedMap()) {
        appendLine("  ${status.label.padEnd(14)} $count")
    }
    val (hour, peak) = requests
        .groupingBy { it.time.withOffsetSameInstant(ZoneOffset.UTC).hour }
        .eachCount()
        .maxBy { it.value }
    appendLine("Busiest hour: $hour:00 UTC with $peak requests\n")

    appendLine("%-28s %6s %8s %8s".format("Route", "hits", "p50", "p99"))
    requests.groupBy({ it.route }, { it.millis })
        .entries
        .sortedByDescending { it.value.size }
        .take(options.top)
        .forEach { (route, millis) ->
            val latency = Distribution(millis)
            appendLine("%-28s %6d %8.1f %8.1f".format(route, millis.size, latency[50], latency[99]))
        }

    val (failures, served) = requests.partition { it.status == StatusClass.SERVER_ERROR }
    failures.maxByOrNull { it.time }?.let { latest ->
        val availability = "%.2f%%".format(100.0 * served.size / requests.size)
        appendLine("\nAvailability $availability, last failure on ${latest.route} at ${latest.time}")
    }

    val sessions = requests.sessions(options.gap)
    val median = Distribution(sessions.map { it.length.seconds.toDouble() })[50]
    val entry = sessions.groupingBy { it.entryPage }.eachCount().maxBy { it.value }.key
    appendLine("\n${sessions.size} sessions, median $median s, ${sessions.count { it.bounced }} bounced")
    append("Most common entry page: $entry")
}

private fun fail(message: String?): Nothing {
    System.err.println("error: $message")
    exitProcess(1)
}

fun main(args: Array<String>) {
    try {
        val options = parseOptions(args.asList())
        require(options.files.isNotEmpty()) { "usage: [--top N] [--gap MINUTES] [--no-bots] FILE..." }
        val parsed = options.files.flatMap { file ->
            file.useLines { lines -> lines.map { it.toRequestOrNull() }.toList() }
        }
        val requests = parsed.filterNotNull().filter { options.includeCrawlers || !it.visitor.isCrawler }
        println(report(requests.ifEmpty { fail("no requests to report on") }, options))
        println("Malformed lines: ${parsed.count { it == null }}")
    } catch (e: IllegalArgumentException) {
        fail(e.message)
    } catch (e: IOException) {
        fail("cannot read ${e.message}")
    }
}
