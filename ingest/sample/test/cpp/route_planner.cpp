// Earliest-arrival journey planning over a timetable of ferries and footpaths.

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <iomanip>
#include <iostream>
#include <optional>
#include <queue>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace transit {

using Minutes = std::chrono::minutes;
using StopId = std::size_t;

struct Clock {
    Minutes since_midnight{};
};

std::istream& operator>>(std::istream& in, Clock& clock) {
    int hours = 0, minutes = 0;
    char colon = 0;
    if (in >> hours >> colon >> minutes && colon == ':' && hours >= 0 && minutes >= 0 && minutes < 60) {
        clock.since_midnight = std::chrono::hours{hours} + Minutes{minutes};
    } else {
        in.setstate(std::ios::failbit);
    }
    return in;
}

std::ostream& operator<<(std::ostream& out, Clock clock) {
    const auto total = clock.since_midnight.count();
    const char fill = out.fill('0');
    out << std::setw(2) << total / 60 << ':' << std::setw(2) << total % 60;
    out.fill(fill);
    return out;
}

struct Leg {
    StopId from, to;
    Minutes departs, arrives;
    std::optional<std::size_t> trip;  // empty when walking
};

using Journey = std::vector<Leg>;

class Timetable {
public:
    static Timetable parse(std::istream& in) {
        Timetable table;
        std::string line;
        for (int number = 1; std::getline(in, line); ++number) {
            std::istringstream fields(line);
            std::string keyword;
            if (!(fields >> keyword)) continue;
            const bool valid = keyword == "trip" ? table.read_trip(fields)
                                                 : keyword == "walk" && table.read_walk(fields);
            if (!valid) {
                throw std::runtime_error("bad record on line " + std::to_string(number) + ": " + line);
            }
        }
        for (Stop& stop : table.stops_) std::ranges::sort(stop.departures, {}, &Leg::departs);
        return table;
    }

    StopId find(const std::string& name) const {
        if (const auto it = ids_.find(name); it != ids_.end()) return it->second;
        throw std::invalid_argument("unknown stop " + name);
    }

    std::size_t size() const noexcept { return stops_.size(); }
    const std::string& name(StopId id) const { return stops_[id].name; }
    const std::string& service(std::size_t trip) const { return services_[trip]; }

    template <typename Visitor>
    void for_each_leg(StopId from, Minutes now, Visitor&& visit) const {
        const Stop& stop = stops_[from];
        const auto first = std::ranges::lower_bound(stop.departures, now, {}, &Leg::departs);
        std::for_each(first, stop.departures.end(), std::ref(visit));
        for (const auto& [to, duration] : stop.footpaths) {
            visit(Leg{from, to, now, now + duration, std::nullopt});
        }
    }

private:
    struct Stop {
        std::string name;
        std::vector<Leg> departures;
        std::vector<std::pair<StopId, Minutes>> footpaths;
    };

    StopId intern(const std::string& name) {
        const auto [it, inserted] = ids_.try_emplace(name, stops_.size());
        if (inserted) stops_.push_back({name, {}, {}});
        return it->second;
    }

    bool read_trip(std::istream& fields) {
        std::string service, stop;
        Clock departs;
        if (!(fields >> std::quoted(service) >> stop >> departs)) return false;

        const std::size_t trip = services_.size();
        services_.push_back(std::move(service));
        for (StopId from = intern(stop); fields >> stop;) {
            Clock arrives;
            if (!(fields >> arrives) || arrives.since_midnight < departs.since_midnight) return false;
            const StopId to = intern(stop);
            stops_[from].departures.push_back(
                {from, to, departs.since_midnight, arrives.since_midnight, trip});
            from = to;
            departs = arrives;
        }
        return true;
    }

    bool read_walk(std::istream& fields) {
        std::string first, second;
        int minutes = 0;
        if (!(fields >> first >> second >> minutes) || minutes <= 0) return false;
        const StopId a = intern(first);
        const StopId b = intern(second);
        stops_[a].footpaths.emplace_back(b, minutes);
        stops_[b].footpaths.emplace_back(a, minutes);
        return true;
    }

    std::vector<Stop> stops_;
    std::vector<std::string> services_;
    std::unordered_map<std::string, StopId> ids_;
};

// Walks the predecessor tree backwards, fusing consecutive hops on the same vehicle.
Journey unwind(const std::vector<std::optional<Leg>>& via, StopId goal) {
    Journey journey;
    for (auto leg = via[goal]; leg; leg = via[leg->from]) {
        if (!journey.empty() && journey.back().trip == leg->trip) {
            journey.back().from = leg->from;
            journey.back().departs = leg->departs;
        } else {
            journey.push_back(*leg);
        }
    }
    std::ranges::reverse(journey);
    return journey;
}

std::optional<Journey> earliest_arrival(const Timetable& table, StopId origin, StopId goal,
                                        Minutes start) {
    using Label = std::pair<Minutes, StopId>;
    std::priority_queue<Label, std::vector<Label>, std::greater<>> frontier;
    std::vector<Minutes> best(table.size(), Minutes::max());
    std::vector<std::optional<Leg>> via(table.size());

    best[origin] = start;
    frontier.emplace(start, origin);
    while (!frontier.empty()) {
        const auto [now, stop] = frontier.top();
        frontier.pop();
        if (stop == goal) return unwind(via, goal);
        if (now > best[stop]) continue;

        table.for_each_leg(stop, now, [&](const Leg& leg) {
            if (leg.arrives >= best[leg.to]) return;
            best[leg.to] = leg.arrives;
            via[leg.to] = leg;
            frontier.emplace(leg.arrives, leg.to);
        });
    }
    return std::nullopt;
}

void print(std::ostream& out, const Timetable& table, const Journey& journey, Minutes start) {
    Minutes now = start;
    Minutes waiting{};
    for (const Leg& leg : journey) {
        waiting += leg.departs - now;
        out << "  " << Clock{leg.departs} << ' ' << table.name(leg.from) << " -> "
            << Clock{leg.arrives} << ' ' << table.name(leg.to) << " ("
            << (leg.trip ? table.service(*leg.trip) : "on foot") << ")\n";
        now = leg.arrives;
    }
    out << "  " << (now - start).count() << " minutes, " << waiting.count() << " spent waiting\n";
}

}  // namespace transit

int main() try {
    using namespace std::chrono_literals;

    std::istringstream text(R"(
trip "Island Ferry" Quay 09:00 Lighthouse 09:25 Cove 09:50
trip "Slow Boat" Quay 08:55 Abbey 11:30
trip "Coast Bus" Village 10:05 Dunes 10:20 Abbey 10:40
walk Cove Village 12
)");
    const auto table = transit::Timetable::parse(text);
    const auto quay = table.find("Quay");
    const auto abbey = table.find("Abbey");

    for (const transit::Minutes start : {8h + 45min, 9h + 10min}) {
        std::cout << "Leaving at " << transit::Clock{start} << '\n';
        if (const auto journey = transit::earliest_arrival(table, quay, abbey, start)) {
            transit::print(std::cout, table, *journey, start);
        } else {
            std::cout << "  no route today\n";
        }
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
}
