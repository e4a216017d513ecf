package transit

import java.util.PriorityQueue

/** Minutes since the start of the service day, which may run past midnight. */
@JvmInline
value class Time(private val minutes: Int) : Comparable<Time> {
    operator fun plus(duration: Int) = Time(minutes + duration)

    operator fun minus(other: Time): Int = minutes - other.minutes

    override fun compareTo(other: Time) = minutes.compareTo(other.minutes)

    override fun toString() = "%02d:%02d".format(minutes / 60, minutes % 60)

    companion object {
        private val pattern = Regex("""(\d{1,2}):([0-5]\d)""")

        fun parse(text: String): Time {
            val match = requireNotNull(pattern.matchEntire(text)) { "'$text' is not a time" }
            val (hours, minutes) = match.destructured
            return Time(hours.toInt() * 60 + minutes.toInt())
        }
    }
}

data class Call(val stop: String, val offset: Int)

class Route(val name: String, val calls: List<Call>, private val starts: List<Time>) {
    init {
        require(calls.size >= 2) { "$name needs at least two stops" }
        require(calls.zipWithNext().all { (a, b) -> a.offset < b.offset }) { "$name runs backwards" }
    }

    val terminus: String get() = calls.last().stop

    /** Every ride on the first vehicle to pass call [index] at or after [ready]. */
    fun ridesFrom(index: Int, ready: Time): List<Leg.Ride> {
        val board = calls[index]
        val start = starts.filter { it + board.offset >= ready }.minOrNull() ?: return emptyList()
        return calls.drop(index + 1).mapIndexed { skipped, alight ->
            Leg.Ride(board.stop, alight.stop, start + board.offset, start + alight.offset, this, skipped + 1)
        }
    }
}

sealed interface Leg {
    val from: String
    val to: String
    val departs: Time
    val arrives: Time

    data class Ride(
        override val from: String,
        override val to: String,
        override val departs: Time,
        override val arrives: Time,
        val route: Route,
        val stops: Int,
    ) : Leg

    data class Walk(
        override val from: String,
        override val to: String,
        override val departs: Time,
        override val arrives: Time,
    ) : Leg
}

data class Footpath(val from: String, val to: String, val minutes: Int)

class Network(routes: List<Route>, footpaths: List<Footpath>) {
    private val boardings = routes
        .flatMap { route -> route.calls.indices.map { route to it } }
        .groupBy { (route, index) -> route.calls[index].stop }
    private val walks = footpaths
        .flatMap { listOf(it, it.copy(from = it.to, to = it.from)) }
        .groupBy(Footpath::from)

    operator fun contains(stop: String) = stop in boardings || stop in walks

    fun legsFrom(stop: String, now: Time): Sequence<Leg> = sequence {
        boardings[stop]?.forEach { (route, index) -> yieldAll(route.ridesFrom(index, now)) }
        walks[stop]?.forEach { yield(Leg.Walk(stop, it.to, now, now + it.minutes)) }
    }
}

private fun String.toCall(): Call {
    val offset = requireNotNull(substringAfterLast('+').toIntOrNull()) { "'$this' has no offset" }
    return Call(substringBeforeLast('+').trim(), offset)
}

fun parseTimetable(text: String): Network {
    val routes = mutableListOf<Route>()
    val footpaths = mutableListOf<Footpath>()
    for ((index, line) in text.lines().withIndex()) {
        if (line.isBlank()) continue
        try {
            val fields = line.split('|').map(String::trim)
            require(fields.size == 4) { "expected four fields but found ${fields.size}" }
            val (kind, first, second, third) = fields
            when (kind) {
                "route" -> routes += Route(
                    name = first,
                    calls = second.split(',').map { it.toCall() },
                    starts = third.split(' ').map(Time::parse),
                )
                "walk" -> footpaths += Footpath(first, second, third.toUShort().toInt())
                else -> throw IllegalArgumentException("unknown record '$kind'")
            }
        } catch (e: IllegalArgumentException) {
            throw IllegalArgumentException("Timetable line ${index + 1}: ${e.message}", e)
        }
    }
    return Network(routes, footpaths)
}

data class Itinerary(val start: Time, val legs: List<Leg>) {
    val arrival: Time get() = legs.lastOrNull()?.arrives ?: start
    val changes: Int get() = (legs.count { it is Leg.Ride } - 1).coerceAtLeast(0)
}

private class Label(val stop: String, val time: Time, val leg: Leg? = null, val parent: Label? = null)

/** Returns null when [destination] cannot be reached before services end. */
fun Network.earliestArrival(origin: String, destination: String, start: Time): Itinerary? {
    listOf(origin, destination).forEach { require(it in this) { "Unknown stop $it" } }

    val settled = mutableSetOf<String>()
    val queue = PriorityQueue(compareBy<Label> { it.time }).apply { add(Label(origin, start)) }
    while (true) {
        val label = queue.poll() ?: return null
        if (!settled.add(label.stop)) continue
        if (label.stop == destination) {
            val legs = generateSequence(label) { it.parent }.mapNotNull { it.leg }.toList()
            return Itinerary(start, legs.asReversed())
        }
        legsFrom(label.stop, label.time)
            .filter { it.to !in settled }
            .mapTo(queue) { Label(it.to, it.arrives, it, label) }
    }
}

/** Successive journeys, each leaving after the previous one's first vehicle has gone. */
fun Network.alternatives(origin: String, destination: String, start: Time): Sequence<Itinerary> =
    generateSequence(earliestArrival(origin, destination, start)) { previous ->
        val firstRide = previous.legs.firstOrNull { it is Leg.Ride } ?: return@generateSequence null
        val approach = previous.legs.takeWhile { it is Leg.Walk }.sumOf { it.arrives - it.departs }
        earliestArrival(origin, destination, firstRide.departs + (1 - approach))
    }

private fun Int.counted(noun: String) = if (this == 1) "1 $noun" else "$this ${noun}s"

fun Itinerary.render(): String = buildString {
    var now = start
    for (leg in legs) {
        (leg.departs - now).takeIf { it > 0 }?.let { appendLine("         wait ${it.counted("minute")}") }
        val instruction = when (leg) {
            is Leg.Ride -> "${leg.route.name} towards ${leg.route.terminus}, ${leg.stops.counted("stop")}"
            is Leg.Walk -> "walk for ${(leg.arrives - leg.departs).counted("minute")}"
        }
        appendLine("  ${leg.departs}  ${leg.from} to ${leg.to}: $instruction")
        now = leg.arrives
    }
    append("  $arrival  arrive with ${changes.counted("change")}")
}

fun main() {
    val network = parseTimetable(
        """
        route | Valley Line | Mill Lane +0, Town Square +7, Cable Station +16 | 08:00 08:30
        route | Gondola | Lower Lift +0, Meadow +6, Summit +14 | 08:25 08:55
        walk | Cable Station | Lower Lift | 4
        """.trimIndent(),
    )
    for (start in listOf("08:10", "09:00").map(Time::parse)) {
        println("Mill Lane to Summit from $start")
        println(network.earliestArrival("Mill Lane", "Summit", start)?.render() ?: "  no connection")
    }
    val options = network.alternatives("Town Square", "Meadow", Time.parse("07:45")).take(3)
    println(options.joinToString(prefix = "Arrivals at Meadow: ") { it.arrival.toString() })
}
