"""A small expression language with closures, parsed by top-down operator precedence."""

from __future__ import annotations

import math
import operator
import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

TOKEN_PATTERN = re.compile(
    r"(?P<number>\d+(?:\.\d+)?)"
    r"|(?P<keyword>(?:let|in|if|then|else|fn|and|or|not)\b)"
    r"|(?P<name>[A-Za-z_]\w*)"
    r"|(?P<symbol>[<>=!]=|->|[-+*/%^<>=(),])"
    r"|(?P<unknown>\S)"
)

BINDING_POWER = {
    "or": 1,
    "and": 2,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), 4),
    **dict.fromkeys("+-", 5),
    **dict.fromkeys("*/%", 6),
    "^": 8,
    "(": 9,
}

OPERATIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
    "^": math.pow,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

BUILTINS = {"pi": math.pi, "sqrt": math.sqrt, "abs": abs, "min": min, "max": max}


class ExpressionError(Exception):
    """The source could not be parsed or evaluated."""


class Token(NamedTuple):
    kind: str
    text: str
    column: int


@dataclass(frozen=True)
class Apply:
    function: Node
    arguments: list[Node]


@dataclass(frozen=True)
class Binary:
    symbol: str
    left: Node
    right: Node


@dataclass(frozen=True)
class Conditional:
    test: Node
    consequent: Node
    alternative: Node


@dataclass(frozen=True)
class Let:
    name: str
    value: Node
    body: Node


@dataclass(frozen=True)
class Lambda:
    parameters: list[str]
    body: Node


# Leaves need no wrapper: a float is a literal and a str is a variable.
Node = float | bool | str | Apply | Binary | Conditional | Let | Lambda


def tokenize(source: str) -> Iterator[Token]:
    for found in TOKEN_PATTERN.finditer(source):
        text, column = found.group(), found.start() + 1
        if found.lastgroup == "unknown":
            raise ExpressionError(f"stray {text!r} at column {column}")
        kind = found.lastgroup if found.lastgroup in {"number", "name"} else text
        yield Token(kind, text, column)
    yield Token("end", "end of input", len(source) + 1)


class Parser:
    def __init__(self, source: str) -> None:
        self.tokens = tokenize(source)
        self.current = next(self.tokens)

    def advance(self) -> Token:
        token, self.current = self.current, next(self.tokens, self.current)
        return token

    def expect(self, kind: str) -> str:
        token = self.advance()
        if token.kind != kind:
            raise ExpressionError(f"expected {kind!r} at column {token.column}, got {token.text}")
        return token.text

    def until(self, closer: str, floor: int = 0) -> Node:
        node = self.expression(floor)
        self.expect(closer)
        return node

    def sequence(self, item: Callable[[], Any], closer: str) -> list[Any]:
        items = []
        while self.current.kind != closer:
            if items:
                self.expect(",")
            items.append(item())
        self.advance()
        return items

    def expression(self, floor: int = 0) -> Node:
        left = self.prefix(self.advance())
        while (power := BINDING_POWER.get(self.current.kind, 0)) > floor:
            symbol = self.advance().kind
            if symbol == "(":
                left = Apply(left, self.sequence(self.expression, ")"))
            else:
                # Lowering the floor by one makes exponentiation group to the right.
                right = self.expression(power - 1 if symbol == "^" else power)
                left = Binary(symbol, left, right)
        return left

    def prefix(self, token: Token) -> Node:
        match token.kind:
            case "number":
                return float(token.text)
            case "name":
                return token.text
            case "(":
                return self.until(")")
            case "-":
                return Binary("-", 0.0, self.expression(7))
            case "not":
                return Conditional(self.expression(3), False, True)
            case "if":
                return Conditional(self.until("then"), self.until("else"), self.expression())
            case "fn":
                parameters = self.sequence(lambda: self.expect("name"), "->")
                return Lambda(parameters, self.expression())
            case "let":
                name = self.expect("name")
                self.expect("=")
                return Let(name, self.until("in"), self.expression())
        raise ExpressionError(f"unexpected {token.text} at column {token.column}")


def evaluate(node: Node, scope: ChainMap[str, Any]) -> Any:
    match node:
        case float() | bool():
            return node
        case str(name):
            if name not in scope:
                raise ExpressionError(f"{name} is not defined")
            return scope[name]
        case Binary("and", left, right):
            return evaluate(left, scope) and evaluate(right, scope)
        case Binary("or", left, right):
            return evaluate(left, scope) or evaluate(right, scope)
        case Binary(symbol, left, right):
            return OPERATIONS[symbol](evaluate(left, scope), evaluate(right, scope))
        case Conditional(test, consequent, alternative):
            return evaluate(consequent if evaluate(test, scope) else alternative, scope)
        case Let(name, value, body):
            inner = scope.new_child()
            inner[name] = evaluate(value, inner)
            return evaluate(body, inner)
        case Lambda(parameters, body):

            def closure(*values: Any) -> Any:
                if len(values) != len(parameters):
                    raise ExpressionError(f"wanted {len(parameters)} arguments, got {len(values)}")
                return evaluate(body, scope.new_child(dict(zip(parameters, values, strict=True))))

            return closure
        case Apply(function, arguments):
            return evaluate(function, scope)(*(evaluate(each, scope) for each in arguments))


def free_variables(node: Node) -> set[str]:
    match node:
        case str(name):
            return {name}
        case Binary(_, left, right):
            return free_variables(left) | free_variables(right)
        case Conditional(test, consequent, alternative):
            return set().union(*map(free_variables, (test, consequent, alternative)))
        case Let(name, value, body):
            return (free_variables(value) | free_variables(body)) - {name}
        case Lambda(parameters, body):
            return free_variables(body).difference(parameters)
        case Apply(function, arguments):
            return free_variables(function).union(*map(free_variables, arguments))
    return set()


def run(source: str, **variables: float) -> Any:
    tree = Parser(source).until("end")
    scope = ChainMap(variables, BUILTINS)
    # Checking up front also catches typos in branches that this run would skip.
    if unbound := free_variables(tree).difference(scope):
        raise ExpressionError(f"no value for {', '.join(sorted(unbound))}")
    try:
        return evaluate(tree, scope)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise ExpressionError(str(error)) from error


def main() -> None:
    for source in (
        "-2 ^ 2 + 3 * (4 - 1)",
        "let fact = fn n -> if n <= 1 then 1 else n * fact(n - 1) in fact(6)",
        "let twice = fn f -> fn x -> f(f(x)) in twice(sqrt)(81)",
        "not pi > 4 or 1 / 0",
        "if radius > 0 then pi * radius ^ 2 else fallback",
        "min(radius, 10) % 2 == 0.5",
        "max(1, 2",
    ):
        try:
            print(f"{source}  =>  {run(source, radius=2.5)}")
        except ExpressionError as error:
            print(f"{source}  =>  error: {error}")


if __name__ == "__main__":
    main()
