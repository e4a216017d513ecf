"A small array language in which every operator broadcasts over vectors."
module Expressions

export interpret, ScriptError

struct ScriptError <: Exception
    msg::String
end

Base.showerror(io::IO, err::ScriptError) = print(io, "error: ", err.msg)

struct Token
    kind::Symbol
    text::String
    offset::Int
end

const KEYWORDS = ("let", "in", "if", "then", "else", "fn")
const LEXEME = r"(?<number>\d+(?:\.\d+)?)|(?<word>[^\W\d]\w*)|[<=]=|->|\S"

function tokenize(source::AbstractString)
    tokens = map(eachmatch(LEXEME, source)) do m
        kind = if !isnothing(m[:number])
            :number
        elseif !isnothing(m[:word]) && m.match ∉ KEYWORDS
            :name
        else
            :symbol
        end
        Token(kind, m.match, m.offset)
    end
    return Token[tokens; Token(:eof, "end of input", ncodeunits(source) + 1)]
end

# Left and right binding powers; a lower right power groups to the right.
const INFIX = Dict(
    "==" => (1, 2, ==),
    "<" => (1, 2, <),
    "<=" => (1, 2, <=),
    "+" => (3, 4, +),
    "-" => (3, 4, -),
    "*" => (5, 6, *),
    "/" => (5, 6, /),
    "%" => (5, 6, mod),
    "^" => (9, 8, ^),
)
const PREFIX_POWER = 7

abstract type Node end

struct Literal <: Node
    value::Float64
end

struct Variable <: Node
    name::Symbol
end

struct Primitive{F} <: Node
    f::F
    operands::Vector{Node}
end

struct Call <: Node
    callee::Node
    arguments::Vector{Node}
end

struct Branch <: Node
    condition::Node
    yes::Node
    no::Node
end

struct Binding <: Node
    name::Symbol
    value::Node
    body::Node
end

struct Lambda <: Node
    parameters::Vector{Symbol}
    body::Node
end

function expected(what, (; text, offset)::Token)
    throw(ScriptError("expected $what at position $offset, found $text"))
end

function accept!(tokens, text)
    found = first(tokens).text == text
    found && popfirst!(tokens)
    return found
end

expect!(tokens, text) = accept!(tokens, text) || expected(repr(text), first(tokens))

function name!(tokens)
    token = popfirst!(tokens)
    return token.kind === :name ? Symbol(token.text) : expected("a name", token)
end

function until!(item!, tokens, closer)
    item = item!(tokens)
    expect!(tokens, closer)
    return item
end

function list!(item!, ::Type{T}, tokens, closer) where {T}
    items = T[]
    while !accept!(tokens, closer)
        isempty(items) || expect!(tokens, ",")
        push!(items, item!(tokens))
    end
    return items
end

function prefix!(tokens)
    token = popfirst!(tokens)
    (; kind, text) = token
    kind === :number && return Literal(parse(Float64, text))
    kind === :name && return Variable(Symbol(text))
    if text == "("
        return until!(expression!, tokens, ")")
    elseif text == "["
        return Primitive(vcat, list!(expression!, Node, tokens, "]"))
    elseif text == "-"
        return Primitive(-, Node[expression!(tokens, PREFIX_POWER)])
    elseif text == "fn"
        return Lambda(list!(name!, Symbol, tokens, "->"), expression!(tokens))
    elseif text == "if"
        condition = until!(expression!, tokens, "then")
        return Branch(condition, until!(expression!, tokens, "else"), expression!(tokens))
    elseif text == "let"
        name = until!(name!, tokens, "=")
        return Binding(name, until!(expression!, tokens, "in"), expression!(tokens))
    end
    expected("a value", token)
end

function expression!(tokens, minimum_power=0)
    left = prefix!(tokens)
    while accept!(tokens, "(")
        left = Call(left, list!(expression!, Node, tokens, ")"))
    end
    while haskey(INFIX, first(tokens).text)
        left_power, right_power, op = INFIX[first(tokens).text]
        left_power > minimum_power || break
        popfirst!(tokens)
        left = Primitive((a, b) -> op.(a, b), Node[left, expression!(tokens, right_power)])
    end
    return left
end

const Scope = Dict{Symbol,Any}

struct Closure
    lambda::Lambda
    scope::Scope
end

function (closure::Closure)(arguments...)
    (; parameters, body) = closure.lambda
    if length(arguments) != length(parameters)
        throw(ScriptError("wanted $(length(parameters)) arguments, got $(length(arguments))"))
    end
    return evaluate(body, merge(closure.scope, Scope(zip(parameters, arguments))))
end

evaluate(node::Literal, ::Scope) = node.value
evaluate(node::Lambda, scope::Scope) = Closure(node, scope)
evaluate(nodes::Vector{Node}, scope::Scope) = Any[evaluate(node, scope) for node in nodes]
evaluate(node::Primitive, scope::Scope) = node.f(evaluate(node.operands, scope)...)

function evaluate(node::Variable, scope::Scope)
    return get(scope, node.name) do
        throw(ScriptError("$(node.name) is not defined"))
    end
end

function evaluate(node::Call, scope::Scope)
    callee = evaluate(node.callee, scope)
    arguments = evaluate(node.arguments, scope)
    applicable(callee, arguments...) || throw(ScriptError("cannot call $callee this way"))
    return callee(arguments...)
end

function evaluate(node::Branch, scope::Scope)
    condition = evaluate(node.condition, scope)
    condition isa Bool || throw(ScriptError("$condition is neither true nor false"))
    return evaluate(condition ? node.yes : node.no, scope)
end

function evaluate(node::Binding, scope::Scope)
    inner = copy(scope)
    inner[node.name] = evaluate(node.value, inner)
    return evaluate(node.body, inner)
end

"Replace every primitive operation on literals with its result, where that is a number."
fold(node::Node) = node
fold(node::Lambda) = Lambda(node.parameters, fold(node.body))
fold(node::Call) = Call(fold(node.callee), fold.(node.arguments))
fold(node::Binding) = Binding(node.name, fold(node.value), fold(node.body))

function fold(node::Primitive)
    operands = Node[fold(operand) for operand in node.operands]
    if all(operand -> operand isa Literal, operands)
        value = node.f((operand.value for operand in operands)...)
        value isa Float64 && return Literal(value)
    end
    return Primitive(node.f, operands)
end

function Base.show(io::IO, closure::Closure)
    print(io, "<function of ")
    join(io, closure.lambda.parameters, ", ", " and ")
    print(io, ">")
end

"""
    interpret(source; variables...)

Parse and evaluate `source`, with `variables` in scope alongside the built-in functions.
"""
function interpret(source::AbstractString; variables...)
    tokens = tokenize(source)
    tree = expression!(tokens)
    first(tokens).kind === :eof || expected("an operator", first(tokens))
    builtins = Scope(:sum => sum, :length => length, :map => map, :sqrt => x -> sqrt.(x))
    return evaluate(fold(tree), merge!(builtins, variables))
end

end # module

using .Expressions

function main()
    programs = [
        "let mean = fn v -> sum(v) / length(v) in sqrt(mean((xs - mean(xs)) ^ 2))",
        "let fact = fn n -> if n <= 1 then 1 else n * fact(n - 1) in map(fact, [3, 5])",
        "-[1, 2] ^ 2",
        "fn width, height -> width * height / (1 + 1)",
        "2 * (xs + ",
    ]
    for source in programs
        print(source, "\n  ")
        try
            println(interpret(source; xs=Float64[2, 4, 4, 4, 5, 5, 7, 9]))
        catch err
            err isa ScriptError || rethrow()
            println(sprint(showerror, err))
        end
    end
end

if abspath(PROGRAM_FILE) == @__FILE__
    main()
end
