package numerics

import java.util.Collections
import kotlin.math.abs
import kotlin.math.pow
import kotlin.math.sqrt
import kotlin.random.Random

private const val TOLERANCE = 1e-12

class SingularMatrixException(column: Int) : ArithmeticException("no pivot in column $column")

infix fun DoubleArray.dot(other: DoubleArray): Double {
    require(size == other.size) { "lengths $size and ${other.size} differ" }
    return indices.sumOf { this[it] * other[it] }
}

operator fun DoubleArray.minus(other: DoubleArray) = DoubleArray(size) { this[it] - other[it] }

infix fun DoubleArray.squaredDistanceTo(other: DoubleArray) = (this - other).let { it dot it }

fun DoubleArray.pretty() = joinToString(" ") { "%8.3f".format(it) }

/** An immutable matrix in row-major order. */
class Matrix(val rows: Int, val columns: Int, init: (row: Int, column: Int) -> Double) {
    private val values = DoubleArray(rows * columns) { init(it / columns, it % columns) }

    val transposed: Matrix by lazy { Matrix(columns, rows) { i, j -> this[j, i] } }

    operator fun get(row: Int, column: Int): Double = values[row * columns + column]

    fun row(index: Int): DoubleArray = values.copyOfRange(index * columns, (index + 1) * columns)

    operator fun times(vector: DoubleArray) = DoubleArray(rows) { row(it) dot vector }

    operator fun times(other: Matrix): Matrix {
        require(columns == other.rows) { "cannot multiply $columns columns by ${other.rows} rows" }
        return Matrix(rows, other.columns) { i, j -> (0..<columns).sumOf { this[i, it] * other[it, j] } }
    }

    override fun toString() = (0..<rows).joinToString("\n") { row(it).pretty() }

    companion object {
        fun identity(size: Int) = Matrix(size, size) { i, j -> if (i == j) 1.0 else 0.0 }

        fun ofRows(rows: List<DoubleArray>): Matrix {
            val width = requireNotNull(rows.map { it.size }.distinct().singleOrNull()) { "ragged rows" }
            return Matrix(rows.size, width) { i, j -> rows[i][j] }
        }
    }
}

/** Gaussian elimination with partial pivoting, reusable across right-hand sides. */
class Lu(matrix: Matrix) {
    private val size = matrix.rows
    private val factors = MutableList(size, matrix::row)
    private val order = MutableList(size) { it }
    private var sign = 1.0

    init {
        require(size == matrix.columns) { "the matrix must be square" }
        for (k in 0..<size) {
            val pivot = (k..<size).maxBy { abs(factors[it][k]) }
            if (abs(factors[pivot][k]) < TOLERANCE) throw SingularMatrixException(k)
            if (pivot != k) {
                Collections.swap(factors, k, pivot)
                Collections.swap(order, k, pivot)
                sign = -sign
            }
            for (row in factors.drop(k + 1)) {
                row[k] /= factors[k][k]
                for (j in k + 1..<size) row[j] -= row[k] * factors[k][j]
            }
        }
    }

    val determinant: Double
        get() = factors.foldIndexed(sign) { i, product, row -> product * row[i] }

    fun solve(rhs: DoubleArray): DoubleArray {
        require(rhs.size == size) { "expected $size values, got ${rhs.size}" }
        val x = rhs.sliceArray(order)
        for (i in x.indices) {
            x[i] -= (0..<i).sumOf { factors[i][it] * x[it] }
        }
        for (i in x.indices.reversed()) {
            x[i] = (x[i] - (i + 1..<size).sumOf { factors[i][it] * x[it] }) / factors[i][i]
        }
        return x
    }

    fun inverse(): Matrix {
        val unit = Matrix.identity(size)
        return Matrix.ofRows(List(size) { solve(unit.row(it)) }).transposed
    }
}

class Fit(val coefficients: DoubleArray, val rootMeanSquareError: Double)

/** Solves the normal equations; a positive [ridge] steadies nearly dependent columns. */
fun Matrix.leastSquares(observed: DoubleArray, ridge: Double = 0.0): Fit {
    require(ridge >= 0) { "the ridge penalty cannot be negative" }
    val gram = transposed * this
    val penalised = Matrix(columns, columns) { i, j -> gram[i, j] + if (i == j) ridge else 0.0 }
    val coefficients = Lu(penalised).solve(transposed * observed)
    return Fit(coefficients, sqrt((this * coefficients).squaredDistanceTo(observed) / rows))
}

class Cluster(val members: List<DoubleArray>) {
    val centre = DoubleArray(members.first().size) { axis -> members.sumOf { it[axis] } / members.size }
    val inertia = members.sumOf { it squaredDistanceTo centre }
}

/** Lloyd's algorithm from farthest-first starting points. Empty clusters are dropped. */
fun Matrix.kMeans(k: Int, random: Random = Random, maxRounds: Int = 100): List<Cluster> {
    require(k in 1..rows) { "cannot form $k clusters from $rows points" }
    val points = List(rows, ::row)
    val seeds = buildList<DoubleArray> {
        add(points.random(random))
        while (size < k) add(points.maxBy { point -> minOf { it squaredDistanceTo point } })
    }

    fun assign(centres: List<DoubleArray>) = points
        .groupBy { point -> centres.indices.minBy { centres[it] squaredDistanceTo point } }
        .values
        .map(::Cluster)

    return generateSequence(assign(seeds)) { current ->
        assign(current.map { it.centre }).takeIf { next ->
            next.sumOf { it.inertia } < current.sumOf { it.inertia } - TOLERANCE
        }
    }.take(maxRounds).last()
}

/** The mean silhouette: near 1 for well separated clusters, near 0 for overlapping ones. */
fun List<Cluster>.silhouette(): Double {
    require(size >= 2) { "a silhouette needs at least two clusters" }
    fun Cluster.totalDistanceTo(point: DoubleArray) = members.sumOf { sqrt(it squaredDistanceTo point) }

    return flatMap { own ->
        val others = filter { it !== own }
        own.members.map { point ->
            if (own.members.size == 1) return@map 0.0
            val inside = own.totalDistanceTo(point) / (own.members.size - 1)
            val outside = others.minOf { it.totalDistanceTo(point) / it.members.size }
            (outside - inside) / maxOf(inside, outside)
        }
    }.average()
}

fun main() {
    val random = Random(3)
    val hilbert = Matrix(3, 3) { i, j -> 1.0 / (i + j + 1) }
    with(Lu(hilbert)) {
        println("Determinant ${"%.3e".format(determinant)}, inverse:\n${inverse()}")
    }

    val design = Matrix(40, 3) { i, power -> (i / 8.0).pow(power) }
    val noise = DoubleArray(design.rows) { random.nextDouble(-0.1, 0.1) }
    val fit = design.leastSquares(design * doubleArrayOf(5.0, -1.5, 0.25) - noise)
    println("Coefficients ${fit.coefficients.pretty()}, error ${"%.3f".format(fit.rootMeanSquareError)}")

    val points = Matrix(90, 2) { i, axis -> i % 3 * (4.0 + axis) + random.nextDouble(-1.0, 1.0) }
    val best = (2..6).map { k -> points.kMeans(k, random) }.maxBy { it.silhouette() }
    println("Best silhouette: ${"%.2f".format(best.silhouette())}")
    for (cluster in best) {
        println("${cluster.members.size} points around ${cluster.centre.pretty()}")
    }
}
