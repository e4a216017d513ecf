// A calculator language with user-defined functions: lexer, Pratt parser and tree evaluator.

#include <cctype>
#include <charconv>
#include <cmath>
#include <iostream>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace calc {

struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Token {
    enum class Kind { number, name, symbol, end } kind;
    std::string_view text;
    double value = 0;

    char symbol() const noexcept { return kind == Kind::symbol ? text.front() : '\0'; }
};

class Lexer {
public:
    explicit Lexer(std::string_view source) : rest_(source) {}

    Token next() {
        rest_.remove_prefix(span([](unsigned char c) { return std::isspace(c); }));
        if (rest_.empty()) return {Token::Kind::end, "end of input"};

        if (std::isdigit(static_cast<unsigned char>(rest_.front()))) {
            double value = 0;
            const auto [end, status] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
            if (status != std::errc{}) throw Error("number out of range");
            return {Token::Kind::number, take(end - rest_.data()), value};
        }
        if (const auto length = span([](unsigned char c) { return std::isalnum(c) || c == '_'; })) {
            return {Token::Kind::name, take(length)};
        }
        return {Token::Kind::symbol, take(1)};
    }

private:
    template <typename Predicate>
    std::size_t span(Predicate matches) const {
        std::size_t length = 0;
        while (length < rest_.size() && matches(rest_[length])) ++length;
        return length;
    }

    std::string_view take(std::size_t length) {
        const auto text = rest_.substr(0, length);
        rest_.remove_prefix(length);
        return text;
    }

    std::string_view rest_;
};

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

struct Binary {
    char op;
    ExprPtr left, right;
};

struct Conditional {
    ExprPtr test, then, otherwise;
};

struct Call {
    std::string callee;
    std::vector<ExprPtr> arguments;
};

struct Expr {
    std::variant<double, std::string, Binary, Conditional, Call> node;
};

template <typename Node>
ExprPtr make(Node node) {
    return std::make_shared<const Expr>(Expr{std::move(node)});
}

// An operator groups to the right when its right power is below its left power.
constexpr std::pair<int, int> binding_power(char op) noexcept {
    switch (op) {
        case '=': return {2, 1};
        case '?': return {4, 3};
        case '<': case '>': return {5, 6};
        case '+': case '-': return {7, 8};
        case '*': case '/': case '%': return {9, 10};
        case '^': return {13, 12};
        default: return {0, 0};
    }
}

class Parser {
public:
    explicit Parser(std::string_view source) : lexer_(source), current_(lexer_.next()) {}

    ExprPtr parse() {
        auto tree = expression(0);
        if (current_.kind != Token::Kind::end) throw Error("unexpected " + std::string(current_.text));
        return tree;
    }

private:
    static constexpr int unary_power = 11;

    Token advance() { return std::exchange(current_, lexer_.next()); }

    bool accept(char symbol) {
        if (current_.symbol() != symbol) return false;
        advance();
        return true;
    }

    ExprPtr closed_by(char symbol) {
        auto inner = expression(0);
        if (!accept(symbol)) throw Error(std::string("expected ") + symbol);
        return inner;
    }

    ExprPtr expression(int floor) {
        auto left = prefix();
        for (;;) {
            const char op = current_.symbol();
            const auto [left_power, right_power] = binding_power(op);
            if (left_power <= floor) return left;
            advance();
            left = op == '?' ? make(Conditional{left, closed_by(':'), expression(right_power)})
                             : make(Binary{op, left, expression(right_power)});
        }
    }

    ExprPtr prefix() {
        if (accept('(')) return closed_by(')');
        if (accept('-')) return make(Binary{'-', make(0.0), expression(unary_power)});

        const Token token = advance();
        std::string text(token.text);
        if (token.kind == Token::Kind::number) return make(token.value);
        if (token.kind != Token::Kind::name) throw Error("expected a value, found " + text);
        if (!accept('(')) return make(std::move(text));

        Call call{std::move(text), {}};
        while (!accept(')')) {
            if (!call.arguments.empty() && !accept(',')) throw Error("expected , or )");
            call.arguments.push_back(expression(0));
        }
        return make(std::move(call));
    }

    Lexer lexer_;
    Token current_;
};

struct Function {
    std::vector<std::string> parameters;
    ExprPtr body;
};

struct Evaluator {
    std::map<std::string, Function>& functions;
    std::map<std::string, double> variables;

    double eval(const ExprPtr& expr) { return std::visit(*this, expr->node); }

    double operator()(double literal) const { return literal; }

    double operator()(const std::string& name) const {
        if (const auto it = variables.find(name); it != variables.end()) return it->second;
        throw Error("undefined variable " + name);
    }

    double operator()(const Conditional& node) {
        return eval(eval(node.test) != 0 ? node.then : node.otherwise);
    }

    double operator()(const Binary& node) {
        if (node.op == '=') return assign(*node.left, node.right);
        const double a = eval(node.left);
        const double b = eval(node.right);
        switch (node.op) {
            case '+': return a + b;
            case '-': return a - b;
            case '*': return a * b;
            case '<': return a < b;
            case '>': return a > b;
            case '^': return std::pow(a, b);
        }
        if (b == 0) throw Error("division by zero");
        return node.op == '/' ? a / b : std::fmod(a, b);
    }

    double operator()(const Call& call) {
        const auto it = functions.find(call.callee);
        if (it == functions.end()) throw Error("undefined function " + call.callee);
        const auto [parameters, body] = it->second;
        if (parameters.size() != call.arguments.size()) throw Error("wrong number of arguments");

        Evaluator frame{functions, {}};
        for (std::size_t i = 0; i < parameters.size(); ++i) {
            frame.variables[parameters[i]] = eval(call.arguments[i]);
        }
        return frame.eval(body);
    }

    // Assigning to a call, as in f(x) = x + 1, defines a function.
    double assign(const Expr& target, const ExprPtr& value) {
        if (const auto* name = std::get_if<std::string>(&target.node)) {
            return variables[*name] = eval(value);
        }
        const auto* head = std::get_if<Call>(&target.node);
        if (!head) throw Error("cannot assign to this expression");
        Function function{{}, value};
        for (const auto& argument : head->arguments) {
            const auto* parameter = std::get_if<std::string>(&argument->node);
            if (!parameter) throw Error("parameters must be plain names");
            function.parameters.push_back(*parameter);
        }
        functions.insert_or_assign(head->callee, std::move(function));
        return 0;
    }
};

}  // namespace calc

int main() {
    std::map<std::string, calc::Function> functions;
    calc::Evaluator evaluator{functions, {}};
    for (const auto* line : {"gcd(a, b) = b > 0 ? gcd(b, a % b) : a", "n = 2^3^2", "gcd(n, 96)", "n / 0"}) {
        std::cout << "> " << line << '\n';
        try {
            std::cout << evaluator.eval(calc::Parser(line).parse()) << '\n';
        } catch (const calc::Error& error) {
            std::cout << "error: " << error.what() << '\n';
        }
    }
}
