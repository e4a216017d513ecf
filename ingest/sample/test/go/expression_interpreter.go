// Command expression_interpreter evaluates filter rules over numbers, strings and booleans.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

type kind int

const (
	eof kind = iota
	number
	quoted
	ident
	symbol
)

type token struct {
	kind kind
	text string
	pos  int
}

var precedence = map[string]int{
	"||": 1,
	"&&": 2,
	"==": 3, "!=": 3, "<": 3, ">": 3,
	"+": 4, "-": 4,
	"*": 5, "/": 5,
}

const unaryPrecedence = 6

func lex(src string) ([]token, error) {
	var tokens []token
	for rest := src; ; {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		pos := len(src) - len(rest)
		if rest == "" {
			return append(tokens, token{eof, "end of rule", pos}), nil
		}
		k, size := symbol, 1
		switch c := rest[0]; {
		case c == '"':
			text, err := strconv.QuotedPrefix(rest)
			if err != nil {
				return nil, fmt.Errorf("offset %d: bad string: %w", pos, err)
			}
			k, size = quoted, len(text)
		case '0' <= c && c <= '9':
			k, size = number, len(rest)-len(strings.TrimLeft(rest, "0123456789."))
		case 'a' <= c && c <= 'z':
			k, size = ident, len(rest)-len(strings.TrimLeftFunc(rest, unicode.IsLetter))
		case len(rest) > 1 && precedence[rest[:2]] > 0:
			size = 2
		}
		tokens = append(tokens, token{k, rest[:size], pos})
		rest = rest[size:]
	}
}

// Env maps variable names to float64, string or bool values.
type Env map[string]any

// Expr is a node of a parsed rule.
type Expr interface {
	Eval(env Env) (any, error)
}

type (
	literal  struct{ value any }
	variable string
	binary   struct {
		op          string
		left, right Expr
	}
)

type parser struct {
	tokens []token
}

func (p *parser) next() token {
	t := p.tokens[0]
	if t.kind != eof {
		p.tokens = p.tokens[1:]
	}
	return t
}

func unexpected(t token) error {
	return fmt.Errorf("offset %d: unexpected %s", t.pos, t.text)
}

// expr consumes operators for as long as they bind more tightly than floor.
func (p *parser) expr(floor int) (Expr, error) {
	left, err := p.operand()
	if err != nil {
		return nil, err
	}
	for precedence[p.tokens[0].text] > floor {
		op := p.next().text
		right, err := p.expr(precedence[op])
		if err != nil {
			return nil, err
		}
		left = binary{op, left, right}
	}
	return left, nil
}

func (p *parser) operand() (Expr, error) {
	switch t := p.next(); {
	case t.kind == number:
		n, err := strconv.ParseFloat(t.text, 64)
		return literal{n}, err
	case t.kind == quoted:
		s, err := strconv.Unquote(t.text)
		return literal{s}, err
	case t.text == "true", t.text == "false":
		return literal{t.text == "true"}, nil
	case t.kind == ident:
		return variable(t.text), nil
	case t.text == "-":
		x, err := p.expr(unaryPrecedence)
		return binary{"-", literal{0.0}, x}, err
	case t.text == "!":
		x, err := p.expr(unaryPrecedence)
		return binary{"==", literal{false}, x}, err
	case t.text == "(":
		x, err := p.expr(0)
		if closer := p.next(); err == nil && closer.text != ")" {
			err = unexpected(closer)
		}
		return x, err
	default:
		return nil, unexpected(t)
	}
}

func (l literal) Eval(Env) (any, error) { return l.value, nil }

func (v variable) Eval(env Env) (any, error) {
	if value, ok := env[string(v)]; ok {
		return value, nil
	}
	return nil, fmt.Errorf("undefined variable %q", string(v))
}

func (b binary) Eval(env Env) (any, error) {
	left, err := b.left.Eval(env)
	if err != nil {
		return nil, err
	}
	if b.op == "&&" && left == false || b.op == "||" && left == true {
		return left, nil
	}
	right, err := b.right.Eval(env)
	if err != nil {
		return nil, err
	}
	switch x := left.(type) {
	case float64:
		if y, ok := right.(float64); ok {
			return arithmetic(b.op, x, y)
		}
	case string:
		if y, ok := right.(string); ok {
			return ordered(b.op, x, y)
		}
	case bool:
		if y, ok := right.(bool); ok {
			switch b.op {
			case "&&", "||":
				return y, nil
			case "==", "!=":
				return (x == y) == (b.op == "=="), nil
			}
		}
	}
	return nil, fmt.Errorf("cannot apply %s to %T and %T", b.op, left, right)
}

func arithmetic(op string, x, y float64) (any, error) {
	switch op {
	case "-":
		return x - y, nil
	case "*":
		return x * y, nil
	case "/":
		if y == 0 {
			return nil, errors.New("division by zero")
		}
		return x / y, nil
	}
	return ordered(op, x, y)
}

func ordered[T cmp.Ordered](op string, x, y T) (any, error) {
	switch op {
	case "+":
		return x + y, nil
	case "==":
		return x == y, nil
	case "!=":
		return x != y, nil
	case "<":
		return x < y, nil
	case ">":
		return x > y, nil
	}
	return nil, fmt.Errorf("%s is not defined on %T", op, x)
}

// Run parses src and evaluates it in env.
func Run(src string, env Env) (any, error) {
	tokens, err := lex(src)
	if err != nil {
		return nil, err
	}
	p := parser{tokens}
	tree, err := p.expr(0)
	if err != nil {
		return nil, err
	}
	if t := p.next(); t.kind != eof {
		return nil, unexpected(t)
	}
	return tree.Eval(env)
}

func main() {
	env := Env{"price": 12.5, "count": 4.0, "region": "north", "member": false}
	for _, rule := range []string{
		`price * (count - 1) / -2`,
		`region + "east" == "northeast" && !member`,
		`region > count`,
		`(price + 1`,
	} {
		value, err := Run(rule, env)
		if err != nil {
			fmt.Printf("%-44s error: %v\n", rule, err)
			continue
		}
		fmt.Printf("%-44s %v\n", rule, value)
	}
}
