import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.DoubleBinaryOperator;
import java.util.function.ToDoubleFunction;

/** Evaluates numeric formulas with variables, conditionals and built-in functions. */
public final class ExpressionInterpreter {
    static final class FormulaException extends RuntimeException {
        private static final long serialVersionUID = 1L;

        FormulaException(String message, Token where) {
            super(message + " at column " + (where.offset() + 1));
        }
    }

    enum Kind { NUMBER, NAME, SYMBOL, END }

    record Token(Kind kind, String text, int offset) {}

    enum Operator {
        EQUAL("==", 3, (a, b) -> a == b ? 1 : 0),
        LESS("<", 4, (a, b) -> a < b ? 1 : 0),
        GREATER(">", 4, (a, b) -> a > b ? 1 : 0),
        ADD("+", 5, Double::sum),
        SUBTRACT("-", 5, (a, b) -> a - b),
        MULTIPLY("*", 6, (a, b) -> a * b),
        DIVIDE("/", 6, (a, b) -> a / b),
        POWER("^", 8, Math::pow);

        final String symbol;
        final int precedence;
        final DoubleBinaryOperator function;

        Operator(String symbol, int precedence, DoubleBinaryOperator function) {
            this.symbol = symbol;
            this.precedence = precedence;
            this.function = function;
        }

        static Optional<Operator> of(Token token) {
            return Arrays.stream(values()).filter(op -> op.symbol.equals(token.text())).findFirst();
        }
    }

    record Builtin(int arity, ToDoubleFunction<double[]> body) {}

    private static final Map<String, Builtin> BUILTINS = Map.of(
            "sqrt", new Builtin(1, args -> Math.sqrt(args[0])),
            "round", new Builtin(1, args -> Math.rint(args[0])),
            "max", new Builtin(2, args -> Math.max(args[0], args[1])));

    sealed interface Expr {
        double evaluate(Map<String, Double> scope);
    }

    record Literal(double value) implements Expr {
        @Override
        public double evaluate(Map<String, Double> scope) {
            return value;
        }
    }

    record Variable(Token name) implements Expr {
        @Override
        public double evaluate(Map<String, Double> scope) {
            return Optional.ofNullable(scope.get(name.text()))
                    .orElseThrow(() -> new FormulaException("Undefined " + name.text(), name));
        }
    }

    record Assignment(String name, Expr value) implements Expr {
        @Override
        public double evaluate(Map<String, Double> scope) {
            double result = value.evaluate(scope);
            scope.put(name, result);
            return result;
        }
    }

    record Binary(Operator operator, Expr left, Expr right) implements Expr {
        @Override
        public double evaluate(Map<String, Double> scope) {
            return operator.function.applyAsDouble(left.evaluate(scope), right.evaluate(scope));
        }
    }

    record Conditional(Expr test, Expr then, Expr otherwise) implements Expr {
        @Override
        public double evaluate(Map<String, Double> scope) {
            return (test.evaluate(scope) != 0 ? then : otherwise).evaluate(scope);
        }
    }

    record Call(Builtin target, List<Expr> arguments) implements Expr {
        @Override
        public double evaluate(Map<String, Double> scope) {
            double[] values = arguments.stream().mapToDouble(arg -> arg.evaluate(scope)).toArray();
            return target.body().applyAsDouble(values);
        }
    }

    static List<Token> tokenize(String source) {
        List<Token> tokens = new ArrayList<>();
        int position = 0;
        while (position < source.length()) {
            int start = position;
            char first = source.charAt(position++);
            if (Character.isWhitespace(first)) {
                continue;
            }
            Kind kind = Kind.SYMBOL;
            if (Character.isLetterOrDigit(first)) {
                kind = Character.isDigit(first) ? Kind.NUMBER : Kind.NAME;
                while (position < source.length() && isWordPart(source.charAt(position))) {
                    position++;
                }
            } else if (source.startsWith("==", start)) {
                position++;
            }
            tokens.add(new Token(kind, source.substring(start, position), start));
        }
        tokens.add(new Token(Kind.END, "", position));
        return tokens;
    }

    private static boolean isWordPart(char c) {
        return Character.isLetterOrDigit(c) || c == '.' || c == '_';
    }

    static final class Parser {
        private static final int TERNARY = 2;
        private static final int UNARY = 7;

        private final List<Token> tokens;
        private int index;

        Parser(List<Token> tokens) {
            this.tokens = tokens;
        }

        Expr parse() {
            Expr result = expression(0);
            if (peek().kind() != Kind.END) {
                throw new FormulaException("Unexpected '" + peek().text() + "'", peek());
            }
            return result;
        }

        /** Consumes operators for as long as they bind more tightly than {@code floor}. */
        private Expr expression(int floor) {
            Expr left = prefix(tokens.get(index++));
            while (true) {
                Optional<Operator> next = Operator.of(peek()).filter(op -> op.precedence > floor);
                if (next.isPresent()) {
                    index++;
                    Operator op = next.get();
                    int rightFloor = op == Operator.POWER ? op.precedence - 1 : op.precedence;
                    left = new Binary(op, left, expression(rightFloor));
                } else if (floor < TERNARY && accept("?")) {
                    left = new Conditional(left, closedBy(":"), expression(TERNARY - 1));
                } else if (floor == 0 && left instanceof Variable target && accept("=")) {
                    left = new Assignment(target.name().text(), expression(0));
                } else {
                    return left;
                }
            }
        }

        private Expr prefix(Token token) {
            return switch (token.kind()) {
                case NUMBER -> number(token);
                case NAME -> accept("(") ? call(token) : new Variable(token);
                case SYMBOL -> switch (token.text()) {
                    case "(" -> closedBy(")");
                    case "-" -> new Binary(Operator.SUBTRACT, new Literal(0), expression(UNARY));
                    default -> throw new FormulaException("Expected a value", token);
                };
                case END -> throw new FormulaException("Formula ends too soon", token);
            };
        }

        private static Expr number(Token token) {
            try {
                return new Literal(Double.parseDouble(token.text()));
            } catch (NumberFormatException e) {
                throw new FormulaException("Malformed number", token);
            }
        }

        private Expr call(Token name) {
            Builtin target = BUILTINS.get(name.text());
            if (target == null) {
                throw new FormulaException("Unknown function " + name.text(), name);
            }
            List<Expr> arguments = new ArrayList<>();
            for (int remaining = target.arity(); remaining > 0; remaining--) {
                arguments.add(closedBy(remaining > 1 ? "," : ")"));
            }
            return new Call(target, arguments);
        }

        private Expr closedBy(String symbol) {
            Expr inner = expression(0);
            if (!accept(symbol)) {
                throw new FormulaException("Expected '" + symbol + "'", peek());
            }
            return inner;
        }

        private boolean accept(String symbol) {
            boolean matches = peek().text().equals(symbol);
            if (matches) {
                index++;
            }
            return matches;
        }

        private Token peek() {
            return tokens.get(index);
        }
    }

    public static void main(String[] args) {
        Map<String, Double> scope = new HashMap<>();
        for (String source : List.of("side = sqrt(3^2 + 4^2)", "side > 4 ? -side : 0", "max(side)")) {
            try {
                System.out.println(source + " -> " + new Parser(tokenize(source)).parse().evaluate(scope));
            } catch (FormulaException e) {
                System.out.println(source + " -> " + e.getMessage());
            }
        }
    }
}
