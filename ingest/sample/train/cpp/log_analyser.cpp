// Reports traffic, latency and visitor sessions from a web server's access log.
// Lines are in the combined format, followed by the request time in seconds.

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>
#include <optional>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace {

namespace chrono = std::chrono;

struct Request {
    std::string client;
    std::string path;
    chrono::sys_seconds time;
    int status = 0;
    std::uint64_t bytes = 0;
    double seconds = 0;
};

struct Options {
    std::string file;
    std::size_t top = 10;
    chrono::minutes gap{30};
};

template <typename T>
std::optional<T> to_number(std::string_view text) {
    T value{};
    const char* last = text.data() + text.size();
    const auto [end, error] = std::from_chars(text.data(), last, value);
    if (error != std::errc{} || end != last) return std::nullopt;
    return value;
}

// Removes and returns everything before the delimiter, which is dropped too.
std::string_view take_until(std::string_view& rest, std::string_view delimiter) {
    const auto position = rest.find(delimiter);
    const auto field = rest.substr(0, position);
    rest.remove_prefix(position == rest.npos ? rest.size() : position + delimiter.size());
    return field;
}

std::optional<chrono::sys_seconds> parse_time(std::string_view text) {
    std::istringstream in{std::string{text}};
    std::tm tm{};
    int zone = 0;
    if (!(in >> std::get_time(&tm, "%d/%b/%Y:%H:%M:%S") >> zone)) return std::nullopt;
    const chrono::sys_days day = chrono::year{tm.tm_year + 1900} / (tm.tm_mon + 1) / tm.tm_mday;
    return day + chrono::hours{tm.tm_hour - zone / 100} +
           chrono::minutes{tm.tm_min - zone % 100} + chrono::seconds{tm.tm_sec};
}

std::optional<Request> parse_request(std::string_view line) {
    const auto client = take_until(line, " ");
    take_until(line, "[");
    const auto time = parse_time(take_until(line, "] \""));
    take_until(line, " ");
    auto target = take_until(line, " ");
    take_until(line, "\" ");
    const auto status = to_number<int>(take_until(line, " "));
    const auto bytes = to_number<std::uint64_t>(take_until(line, " "));
    const auto seconds = to_number<double>(line.substr(line.rfind(' ') + 1));
    if (!time || !status || !seconds) return std::nullopt;
    return Request{.client = std::string{client},
                   .path = std::string{take_until(target, "?")},
                   .time = *time,
                   .status = *status,
                   .bytes = bytes.value_or(0),
                   .seconds = *seconds};
}

Options parse_options(std::span<char*> args) {
    Options options;
    for (auto it = args.begin(); it != args.end(); ++it) {
        const std::string arg = *it;
        const auto positive = [&] {
            const auto value = ++it == args.end() ? std::nullopt : to_number<unsigned>(*it);
            if (!value || *value == 0) throw std::invalid_argument(arg + " needs a positive number");
            return *value;
        };
        if (arg == "--top") {
            options.top = positive();
        } else if (arg == "--gap") {
            options.gap = chrono::minutes{positive()};
        } else if (arg.starts_with('-') || !options.file.empty()) {
            throw std::invalid_argument("unexpected argument " + arg);
        } else {
            options.file = arg;
        }
    }
    if (options.file.empty()) throw std::invalid_argument("usage: [--top N] [--gap MINUTES] FILE");
    return options;
}

// Nearest rank, by selection: the values are reordered but never fully sorted.
double percentile(std::span<double> values, std::size_t percent) {
    const auto nth = values.begin() + ((values.size() * percent + 99) / 100 - 1);
    std::ranges::nth_element(values, nth);
    return *nth;
}

std::vector<double> session_lengths(std::span<const Request> by_time, chrono::minutes gap) {
    struct Visit {
        chrono::sys_seconds first, last;
        double length() const { return chrono::duration<double>(last - first).count(); }
    };
    std::unordered_map<std::string_view, Visit> open;
    std::vector<double> lengths;
    for (const auto& request : by_time) {
        auto& visit = open.try_emplace(request.client, Visit{request.time, request.time}).first->second;
        if (request.time - visit.last > gap) {
            lengths.push_back(visit.length());
            visit.first = request.time;
        }
        visit.last = request.time;
    }
    for (const auto& [client, visit] : open) lengths.push_back(visit.length());
    return lengths;
}

void report(std::ostream& out, std::span<const Request> requests, const Options& options) {
    std::map<int, std::size_t> families;
    std::map<std::string_view, std::vector<double>> timings;
    std::uint64_t bytes = 0;
    for (const auto& request : requests) {
        ++families[request.status / 100];
        timings[request.path].push_back(request.seconds * 1000);
        bytes += request.bytes;
    }
    out << std::fixed << std::setprecision(1);
    out << requests.size() << " requests, " << bytes << " bytes\n";
    for (const auto& [family, count] : families) {
        out << "  " << family << "xx" << std::setw(8) << count << '\n';
    }

    std::vector<std::pair<std::string_view, std::vector<double>>> busiest(timings.begin(), timings.end());
    std::ranges::stable_sort(busiest, std::greater{}, [](const auto& row) { return row.second.size(); });
    busiest.resize(std::min(busiest.size(), options.top));
    out << "\n    hits     p50     p90     p99  path\n";
    for (auto& [path, millis] : busiest) {
        out << std::setw(8) << millis.size();
        for (const auto percent : {50, 90, 99}) out << std::setw(8) << percentile(millis, percent);
        out << "  " << path << '\n';
    }

    auto lengths = session_lengths(requests, options.gap);
    out << '\n' << lengths.size() << " sessions, median " << percentile(lengths, 50) << " s\n";
}

}  // namespace

int main(int argc, char* argv[]) try {
    const auto options = parse_options({argv + 1, argv + argc});
    std::ifstream file{options.file};
    if (!file) throw std::runtime_error("cannot open " + options.file);

    std::vector<Request> requests;
    std::size_t malformed = 0;
    for (std::string line; std::getline(file, line);) {
        if (auto request = parse_request(line)) {
            requests.push_back(std::move(*request));
        } else {
            ++malformed;
        }
    }
    if (requests.empty()) throw std::runtime_error("no requests in " + options.file);
    std::ranges::sort(requests, {}, &Request::time);
    report(std::cout, requests, options);
    if (malformed > 0) std::cerr << "skipped " << malformed << " malformed lines\n";
} catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
}
