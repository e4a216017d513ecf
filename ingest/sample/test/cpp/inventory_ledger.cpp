// A warehouse ledger that values stock first-in, first-out and reserves it for orders.

#include <algorithm>
#include <cstdint>
#include <deque>
#include <iomanip>
#include <iostream>
#include <map>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace warehouse {

struct Money {
    std::int64_t cents = 0;

    constexpr Money& operator+=(Money other) noexcept {
        cents += other.cents;
        return *this;
    }
    friend constexpr Money operator+(Money a, Money b) noexcept { return a += b; }
    friend constexpr Money operator*(Money price, int units) noexcept {
        return {price.cents * units};
    }
    friend std::ostream& operator<<(std::ostream& out, Money amount) {
        std::ostringstream text;
        text << amount.cents / 100 << '.' << std::setfill('0') << std::setw(2) << amount.cents % 100;
        return out << text.str();
    }
};

class Stock {
public:
    Stock(std::string name, int reorder_point)
        : name_(std::move(name)), reorder_point_(reorder_point) {}

    const std::string& name() const noexcept { return name_; }
    int on_hand() const noexcept { return on_hand_; }
    int available() const noexcept { return on_hand_ - reserved_; }
    bool running_low() const noexcept { return available() <= reorder_point_; }

    Money value() const {
        return std::accumulate(lots_.begin(), lots_.end(), Money{}, [](Money sum, const Lot& lot) {
            return sum + lot.unit_cost * lot.units;
        });
    }

    void add(int units, Money unit_cost) {
        lots_.push_back({units, unit_cost});
        on_hand_ += units;
    }

    void hold(int units) noexcept { reserved_ += units; }
    void release(int units) noexcept { reserved_ -= units; }

    // Removes units from the oldest lots and returns what they cost.
    Money take(int units) {
        Money cost;
        on_hand_ -= units;
        while (units > 0) {
            Lot& oldest = lots_.front();
            const int taken = std::min(units, oldest.units);
            cost += oldest.unit_cost * taken;
            units -= taken;
            if ((oldest.units -= taken) == 0) lots_.pop_front();
        }
        return cost;
    }

private:
    struct Lot {
        int units;
        Money unit_cost;
    };

    std::string name_;
    int reorder_point_;
    int on_hand_ = 0;
    int reserved_ = 0;
    std::deque<Lot> lots_;
};

enum class OrderId : std::size_t {};
enum class Status { reserved, shipped, cancelled };

constexpr std::string_view to_string(Status status) noexcept {
    switch (status) {
        case Status::reserved: return "reserved";
        case Status::shipped: return "shipped";
        case Status::cancelled: return "cancelled";
    }
    return "unknown";
}

using Lines = std::map<std::string, int>;

struct Shortage {
    Lines missing;
};

class Ledger {
public:
    void add_product(const std::string& sku, std::string name, int reorder_point) {
        if (!stock_.try_emplace(sku, std::move(name), reorder_point).second) {
            throw std::invalid_argument("duplicate product " + sku);
        }
    }

    void receive(const std::string& sku, int units, Money unit_cost) {
        checked(sku, units).add(units, unit_cost);
        journal_.push_back({sku, units, unit_cost * units});
    }

    // Nothing is held unless every line can be met.
    [[nodiscard]] std::variant<OrderId, Shortage> reserve(std::string customer, Lines lines) {
        Shortage shortage;
        for (const auto& [sku, units] : lines) {
            if (const int gap = units - checked(sku, units).available(); gap > 0) {
                shortage.missing.emplace(sku, gap);
            }
        }
        if (!shortage.missing.empty()) return shortage;

        orders_.push_back({std::move(customer), std::move(lines), Status::reserved});
        for (const auto& [sku, units] : orders_.back().lines) stock_.at(sku).hold(units);
        return OrderId{orders_.size() - 1};
    }

    Money ship(OrderId id) {
        Money total;
        for (const auto& [sku, units] : close(id, Status::shipped).lines) {
            const Money cost = stock_.at(sku).take(units);
            journal_.push_back({sku, -units, cost});
            total += cost;
        }
        return total;
    }

    void cancel(OrderId id) { close(id, Status::cancelled); }

    void report(std::ostream& out) const {
        const auto row = [&out](std::string_view label, auto units, auto free, auto value) {
            out << std::left << std::setw(20) << label << std::right << std::setw(8) << units
                << std::setw(8) << free << std::setw(12) << value;
        };
        row("Product", "Stock", "Free", "Value");
        out << '\n';
        Money total;
        for (const auto& [sku, stock] : stock_) {
            row(stock.name(), stock.on_hand(), stock.available(), stock.value());
            out << (stock.running_low() ? "  reorder\n" : "\n");
            total += stock.value();
        }
        row("Total", "", "", total);
        out << "\n\nOrders\n";
        for (const Order& order : orders_) {
            out << "  " << order.customer << ": " << to_string(order.status) << '\n';
        }
        out << "\nJournal\n";
        for (const auto& [sku, change, amount] : journal_) {
            out << std::showpos << std::setw(6) << change << std::noshowpos << ' ' << sku
                << " worth " << amount << '\n';
        }
    }

private:
    struct Order {
        std::string customer;
        Lines lines;
        Status status;
    };

    struct Entry {
        std::string sku;
        int change;
        Money amount;
    };

    Stock& checked(const std::string& sku, int units) {
        const auto it = stock_.find(sku);
        if (it == stock_.end()) throw std::out_of_range("unknown product " + sku);
        if (units <= 0) throw std::invalid_argument("quantity must be positive");
        return it->second;
    }

    const Order& close(OrderId id, Status outcome) {
        Order& order = orders_.at(static_cast<std::size_t>(id));
        if (order.status != Status::reserved) throw std::logic_error("order is already closed");
        order.status = outcome;
        for (const auto& [sku, units] : order.lines) stock_.at(sku).release(units);
        return order;
    }

    std::map<std::string, Stock> stock_;
    std::vector<Order> orders_;
    std::vector<Entry> journal_;
};

}  // namespace warehouse

int main() {
    using namespace warehouse;

    Ledger ledger;
    ledger.add_product("rope", "Mooring rope", 10);
    ledger.add_product("cleat", "Steel cleat", 4);
    ledger.receive("rope", 20, Money{1250});
    ledger.receive("rope", 15, Money{1400});
    ledger.receive("cleat", 30, Money{675});

    const auto marina = std::get<OrderId>(ledger.reserve("East Marina", {{"rope", 26}, {"cleat", 8}}));
    const auto club = ledger.reserve("Sailing Club", {{"rope", 12}});
    if (const auto* shortage = std::get_if<Shortage>(&club)) {
        for (const auto& [sku, units] : shortage->missing) {
            std::cout << "Short of " << sku << " by " << units << '\n';
        }
    }
    std::cout << "Cost of goods shipped: " << ledger.ship(marina) << "\n\n";
    ledger.report(std::cout);
}
