package inventory

import java.math.BigDecimal
import java.time.LocalDate

@JvmInline
value class Sku(val code: String) {
    override fun toString() = code
}

data class Product(val sku: Sku, val name: String, val unitCost: BigDecimal, val reorderPoint: Int)

data class Order(val id: Int, val customer: String, val lines: Map<Sku, Int>, val holdUntil: LocalDate)

sealed interface Event {
    data class Received(val sku: Sku, val units: Int, val supplier: String) : Event
    data class Reserved(val order: Order) : Event
    data class Shipped(val order: Order) : Event
    data class Released(val order: Order, val reason: String) : Event
}

sealed interface Reservation {
    data class Confirmed(val order: Order) : Reservation
    data class Rejected(val missing: Map<Sku, Int>) : Reservation
}

data class Level(val onHand: Int = 0, val held: Int = 0) {
    val free: Int get() = onHand - held

    operator fun plus(other: Level) = Level(onHand + other.onHand, held + other.held)
}

/** How an event changes the stock level of each product it touches. */
private fun Event.effects(): Map<Sku, Level> = when (this) {
    is Event.Received -> mapOf(sku to Level(onHand = units))
    is Event.Reserved -> order.lines.mapValues { (_, units) -> Level(held = units) }
    is Event.Shipped -> order.lines.mapValues { (_, units) -> Level(-units, -units) }
    is Event.Released -> order.lines.mapValues { (_, units) -> Level(held = -units) }
}

class OrderBuilder {
    internal val lines = mutableMapOf<Sku, Int>()

    infix fun Int.of(product: Product) {
        require(this > 0) { "Quantity of ${product.name} must be positive" }
        lines.merge(product.sku, this, Int::plus)
    }
}

/** An event-sourced ledger: stock levels change only by recording an [Event]. */
class Ledger(products: Iterable<Product>, private val holdDays: Long = 3) {
    val catalog: Map<Sku, Product> = products.associateBy { it.sku }

    private val log = mutableListOf<Pair<LocalDate, Event>>()
    private val levels = mutableMapOf<Sku, Level>()
    private val open = linkedMapOf<Int, Order>()
    private var lastOrderId = 0

    val history: List<Pair<LocalDate, Event>> get() = log
    val openOrders: Collection<Order> get() = open.values

    operator fun get(sku: Sku): Level {
        require(sku in catalog) { "Unknown product $sku" }
        return levels[sku] ?: Level()
    }

    fun receive(day: LocalDate, product: Product, units: Int, supplier: String) {
        require(product.sku in catalog) { "${product.name} is not in the catalog" }
        require(units > 0) { "A delivery cannot be empty" }
        record(day, Event.Received(product.sku, units, supplier))
    }

    fun reserve(day: LocalDate, customer: String, build: OrderBuilder.() -> Unit): Reservation {
        val lines = OrderBuilder().apply(build).lines.toMap()
        require(lines.isNotEmpty()) { "An order needs at least one line" }

        val missing = lines
            .mapValues { (sku, units) -> units - this[sku].free }
            .filterValues { it > 0 }
        if (missing.isNotEmpty()) return Reservation.Rejected(missing)

        val order = Order(++lastOrderId, customer, lines, day.plusDays(holdDays))
        open[order.id] = order
        record(day, Event.Reserved(order))
        return Reservation.Confirmed(order)
    }

    fun ship(day: LocalDate, orderId: Int) = record(day, Event.Shipped(close(orderId)))

    fun release(day: LocalDate, orderId: Int, reason: String = "cancelled") =
        record(day, Event.Released(close(orderId), reason))

    fun expireHolds(today: LocalDate) {
        openOrders.filter { it.holdUntil < today }.forEach { release(today, it.id, "hold expired") }
    }

    private fun close(orderId: Int) = checkNotNull(open.remove(orderId)) { "Order $orderId is not open" }

    private fun record(day: LocalDate, event: Event) {
        log += day to event
        for ((sku, change) in event.effects()) {
            levels[sku] = this[sku] + change
        }
    }
}

private fun Map<Sku, Int>.summary() = entries.joinToString { (sku, units) -> "$units x $sku" }

private fun Event.describe() = when (this) {
    is Event.Received -> "received $units x $sku from $supplier"
    is Event.Reserved -> "order ${order.id} holds ${order.lines.summary()}"
    is Event.Shipped -> "order ${order.id} shipped to ${order.customer}"
    is Event.Released -> "order ${order.id} released: $reason"
}

fun Ledger.valueOf(product: Product): BigDecimal =
    product.unitCost * this[product.sku].onHand.toBigDecimal()

fun Ledger.bestSellers(limit: Int = 3): List<Pair<Sku, Int>> = history
    .map { (_, event) -> event }
    .filterIsInstance<Event.Shipped>()
    .flatMap { it.order.lines.entries }
    .groupingBy { it.key }
    .fold(0) { total, line -> total + line.value }
    .toList()
    .sortedByDescending { (_, units) -> units }
    .take(limit)

fun Ledger.levelOn(day: LocalDate, sku: Sku): Level = history
    .filter { (recorded, _) -> recorded <= day }
    .mapNotNull { (_, event) -> event.effects()[sku] }
    .fold(Level(), Level::plus)

fun Ledger.report(): String = buildString {
    val row = "%-18s %8s %6s %10s"
    appendLine(row.format("Product", "On hand", "Held", "Value"))
    for (product in catalog.values.sortedBy(Product::name)) {
        val level = this@report[product.sku]
        append(row.format(product.name, level.onHand, level.held, valueOf(product)))
        appendLine(if (level.free <= product.reorderPoint) "  reorder" else "")
    }
    appendLine(row.format("Total", "", "", catalog.values.sumOf { valueOf(it) }))
    appendLine("Best sellers: ${bestSellers().toMap().summary().ifEmpty { "none yet" }}")

    history.groupBy({ it.first }, { it.second }).forEach { (day, events) ->
        appendLine(day)
        events.forEach { appendLine("  ${it.describe()}") }
    }
}

fun main() {
    val tyre = Product(Sku("TYR"), "Touring tyre", BigDecimal("18.90"), reorderPoint = 12)
    val chain = Product(Sku("CHN"), "Nine-speed chain", BigDecimal("11.25"), reorderPoint = 5)
    val monday = LocalDate.of(2024, 5, 6)

    val ledger = Ledger(listOf(tyre, chain)).apply {
        receive(monday, tyre, 40, supplier = "Rubber Works")
        receive(monday, chain, 15, supplier = "Link and Pin")
    }
    val attempts = listOf(
        ledger.reserve(monday, "Spoke Repairs") {
            30 of tyre
            4 of chain
        },
        ledger.reserve(monday, "Velo Hire") { 9 of chain },
        ledger.reserve(monday, "Courier Co-op") { 16 of tyre },
    )
    for (attempt in attempts) {
        when (attempt) {
            is Reservation.Confirmed -> println("Confirmed for ${attempt.order.customer}")
            is Reservation.Rejected -> println("Rejected, missing ${attempt.missing.summary()}")
        }
    }
    ledger.ship(monday.plusDays(1), ledger.openOrders.first().id)
    ledger.expireHolds(monday.plusWeeks(1))
    print(ledger.report())
    println("Tyres free on Monday night: ${ledger.levelOn(monday, tyre.sku).free}")
}
