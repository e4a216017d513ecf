package expressions

import kotlin.math.pow

class ScriptException(message: String) : RuntimeException(message)

private fun fail(message: String): Nothing = throw ScriptException(message)

enum class Kind { NUMBER, NAME, SYMBOL, END }

data class Token(val kind: Kind, val text: String, val column: Int)

private val keywords = setOf("let", "in", "if", "then", "else")
private val digraphs = setOf("==", "->", "|>", "..")
private val numberPattern = Regex("""\d+(\.\d+)?""")

fun tokenize(source: String): Sequence<Token> = sequence {
    var index = 0
    while (index < source.length) {
        val char = source[index]
        if (char.isWhitespace()) {
            index++
            continue
        }
        val number = numberPattern.matchAt(source, index)?.value
        val (kind, text) = when {
            number != null -> Kind.NUMBER to number
            char.isLetter() -> source.drop(index).takeWhile(Char::isLetterOrDigit).let { word ->
                (if (word in keywords) Kind.SYMBOL else Kind.NAME) to word
            }
            else -> Kind.SYMBOL to (digraphs.find { source.startsWith(it, index) } ?: "$char")
        }
        yield(Token(kind, text, index + 1))
        index += text.length
    }
    yield(Token(Kind.END, "end of input", index + 1))
}

enum class Operator(val symbol: String, val power: Int, val groupsRight: Boolean = false) {
    PIPE("|>", 1),
    EQUAL("==", 2),
    LESS("<", 2),
    RANGE("..", 3),
    PLUS("+", 4),
    MINUS("-", 4),
    TIMES("*", 5),
    DIVIDE("/", 5),
    REMAINDER("%", 5),
    POWER("^", 7, groupsRight = true),
}

sealed interface Expr {
    data class Constant(val value: Double) : Expr
    data class Name(val id: String) : Expr
    data class Binary(val operator: Operator, val left: Expr, val right: Expr) : Expr
    data class If(val condition: Expr, val then: Expr, val otherwise: Expr) : Expr
    data class Let(val name: String, val value: Expr, val body: Expr) : Expr
    data class Lambda(val parameter: String, val body: Expr) : Expr
    data class Call(val callee: Expr, val argument: Expr) : Expr
}

class Parser(source: String) {
    private val tokens = tokenize(source).iterator()
    private var current = tokens.next()

    fun parse(): Expr = expression().also { if (current.kind != Kind.END) expected("an operator") }

    private fun advance() = current.also { if (tokens.hasNext()) current = tokens.next() }

    private fun accept(symbol: String) = (current.text == symbol).also { if (it) advance() }

    private fun expected(what: String): Nothing =
        fail("expected $what at column ${current.column}, found ${current.text}")

    private fun <T> T.followedBy(symbol: String): T = if (accept(symbol)) this else expected("'$symbol'")

    private fun name() = if (current.kind == Kind.NAME) advance().text else expected("a name")

    private fun expression(floor: Int = 0): Expr {
        var left = prefix()
        while (accept("(")) left = Expr.Call(left, expression().followedBy(")"))
        while (true) {
            val operator = Operator.entries.find { it.symbol == current.text && it.power > floor }
                ?: return left
            advance()
            val right = expression(if (operator.groupsRight) operator.power - 1 else operator.power)
            left = Expr.Binary(operator, left, right)
        }
    }

    private fun prefix(): Expr = when {
        current.kind == Kind.NUMBER -> Expr.Constant(advance().text.toDouble())
        current.kind == Kind.NAME -> name().let {
            if (accept("->")) Expr.Lambda(it, expression()) else Expr.Name(it)
        }
        accept("(") -> expression().followedBy(")")
        accept("-") -> Expr.Binary(Operator.MINUS, Expr.Constant(0.0), expression(Operator.TIMES.power))
        accept("if") -> Expr.If(expression().followedBy("then"), expression().followedBy("else"), expression())
        accept("let") -> Expr.Let(name().followedBy("="), expression().followedBy("in"), expression())
        else -> expected("a value")
    }
}

fun interface Procedure {
    operator fun invoke(argument: Any): Any
}

private inline fun <reified T> Any.expect(): T =
    this as? T ?: fail("expected ${T::class.simpleName} but got $this")

private fun Any.items(): List<Any> = expect<List<*>>().filterNotNull()

class Scope(private val parent: Scope? = null, vararg initial: Pair<String, Any>) {
    private val bindings = mutableMapOf(*initial)

    private fun lookup(name: String): Any = bindings[name] ?: parent?.lookup(name) ?: fail("$name is not defined")

    fun evaluate(expr: Expr): Any = when (expr) {
        is Expr.Constant -> expr.value
        is Expr.Name -> lookup(expr.id)
        is Expr.Binary -> expr.operator.applyTo(evaluate(expr.left), evaluate(expr.right))
        is Expr.If -> evaluate(if (evaluate(expr.condition).expect<Boolean>()) expr.then else expr.otherwise)
        is Expr.Lambda -> Procedure { Scope(this, expr.parameter to it).evaluate(expr.body) }
        is Expr.Call -> evaluate(expr.callee).expect<Procedure>()(evaluate(expr.argument))
        // The value is evaluated inside the new scope so that functions can recurse.
        is Expr.Let -> with(Scope(this)) {
            bindings[expr.name] = evaluate(expr.value)
            evaluate(expr.body)
        }
    }
}

private fun Operator.applyTo(left: Any, right: Any): Any {
    val a by lazy { left.expect<Double>() }
    val b by lazy { right.expect<Double>() }
    return when (this) {
        Operator.PIPE -> right.expect<Procedure>()(left)
        Operator.EQUAL -> left == right
        Operator.LESS -> a < b
        Operator.RANGE -> (a.toInt()..b.toInt()).map(Int::toDouble)
        Operator.PLUS -> a + b
        Operator.MINUS -> a - b
        Operator.TIMES -> a * b
        Operator.DIVIDE -> if (b == 0.0) fail("division by zero") else a / b
        Operator.REMAINDER -> a.mod(b)
        Operator.POWER -> a.pow(b)
    }
}

/** The list functions are curried so that they read well in a pipeline. */
private fun prelude() = Scope(
    null,
    "sum" to Procedure { list -> list.items().sumOf { it.expect<Double>() } },
    "fold" to Procedure { step ->
        Procedure { list ->
            list.items().reduceOrNull { total, item ->
                step.expect<Procedure>()(total).expect<Procedure>()(item)
            } ?: fail("cannot fold an empty list")
        }
    },
    "map" to Procedure { f -> Procedure { list -> list.items().map { f.expect<Procedure>()(it) } } },
    "filter" to Procedure { test ->
        Procedure { list -> list.items().filter { test.expect<Procedure>()(it).expect<Boolean>() } }
    },
)

fun main() {
    val programs = listOf(
        "1..9 |> filter(n -> n % 2 == 1) |> map(n -> n ^ 2) |> sum",
        "let fib = n -> if n < 2 then n else fib(n - 1) + fib(n - 2) in fib(12)",
        "1..5 |> fold(product -> n -> product * n)",
        "sum(3)",
        "let x 4",
    )
    for (source in programs) {
        val outcome = try {
            prelude().evaluate(Parser(source).parse())
        } catch (e: ScriptException) {
            "error: ${e.message}"
        }
        println("$source\n  = $outcome")
    }
}
