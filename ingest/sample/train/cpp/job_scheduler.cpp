// Runs a graph of jobs on a pool of threads, retrying failures with exponential backoff.

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <mutex>
#include <optional>
#include <queue>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

namespace jobs {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Thrown by a job whose failure may go away on its own; nothing else is retried.
class TransientError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct RetryPolicy {
    int max_attempts = 1;
    std::chrono::milliseconds first_delay = 10ms;
    std::chrono::milliseconds max_delay = 1s;

    [[nodiscard]] std::chrono::milliseconds delay_after(int attempt) const {
        return std::min(max_delay, first_delay * (1 << std::min(attempt - 1, 16)));
    }
};

struct Job {
    std::string name;
    std::vector<std::string> needs{};
    RetryPolicy retry{};
    std::function<void()> action;
};

enum class State { pending, succeeded, failed, skipped };

constexpr std::string_view to_string(State state) {
    switch (state) {
        case State::pending: return "pending";
        case State::succeeded: return "succeeded";
        case State::failed: return "failed";
        case State::skipped: return "skipped";
    }
    return "unknown";
}

struct Outcome {
    State state = State::pending;
    int attempts = 0;
    std::string reason;
};

class Scheduler {
public:
    // Dependencies must be added first, so the graph can never contain a cycle.
    void add(Job job) {
        if (ids_.contains(job.name)) throw std::invalid_argument("duplicate job " + job.name);
        for (const auto& need : job.needs) {
            if (!ids_.contains(need)) throw std::invalid_argument(job.name + " needs unknown job " + need);
        }
        const Id id = nodes_.size();
        for (const auto& need : job.needs) nodes_[ids_.at(need)].dependents.push_back(id);
        ids_.emplace(job.name, id);
        const auto waiting = job.needs.size();
        nodes_.push_back({.job = std::move(job), .waiting = waiting});
        if (waiting == 0) queue_.push({Clock::now(), id});
    }

    // Describes the graph in the language of Graphviz.
    void write_dot(std::ostream& out) const {
        out << "digraph jobs {\n";
        for (const auto& node : nodes_) {
            out << "  " << std::quoted(node.job.name) << ";\n";
            for (const auto& need : node.job.needs) {
                out << "  " << std::quoted(need) << " -> " << std::quoted(node.job.name) << ";\n";
            }
        }
        out << "}\n";
    }

    [[nodiscard]] std::map<std::string, Outcome> run(unsigned workers) && {
        if (workers == 0) throw std::invalid_argument("at least one worker is required");
        unfinished_ = nodes_.size();
        {
            std::vector<std::jthread> pool;
            pool.reserve(workers);
            while (pool.size() < workers) pool.emplace_back([this] { work(); });
        }
        std::map<std::string, Outcome> outcomes;
        for (auto& node : nodes_) outcomes.emplace(std::move(node.job.name), std::move(node.outcome));
        return outcomes;
    }

private:
    using Id = std::size_t;

    struct Node {
        Job job;
        std::size_t waiting = 0;
        std::vector<Id> dependents{};
        Outcome outcome{};
    };

    struct Ticket {
        Clock::time_point due;
        Id id;
        auto operator<=>(const Ticket&) const = default;
    };

    struct Failure {
        std::string message;
        bool transient;
    };

    static std::optional<Failure> attempt(const Job& job) {
        try {
            job.action();
            return std::nullopt;
        } catch (const TransientError& error) {
            return Failure{error.what(), true};
        } catch (const std::exception& error) {
            return Failure{error.what(), false};
        } catch (...) {
            return Failure{"unknown exception", false};
        }
    }

    std::optional<Id> wait_for_job(std::unique_lock<std::mutex>& lock) {
        while (unfinished_ > 0) {
            if (queue_.empty()) {
                changed_.wait(lock);
            } else if (const Ticket next = queue_.top(); next.due > Clock::now()) {
                changed_.wait_until(lock, next.due);
            } else {
                queue_.pop();
                return next.id;
            }
        }
        return std::nullopt;
    }

    void work() {
        std::unique_lock lock{mutex_};
        while (const auto id = wait_for_job(lock)) {
            Node& node = nodes_[*id];
            const int number = ++node.outcome.attempts;
            lock.unlock();
            auto failure = attempt(node.job);
            lock.lock();

            if (!failure) {
                finish(node, State::succeeded, {});
            } else if (failure->transient && number < node.job.retry.max_attempts) {
                queue_.push({Clock::now() + node.job.retry.delay_after(number), *id});
            } else {
                finish(node, State::failed, std::move(failure->message));
            }
            changed_.notify_all();
        }
    }

    // The caller holds mutex_.
    void finish(Node& node, State state, std::string reason) {
        node.outcome.state = state;
        node.outcome.reason = std::move(reason);
        --unfinished_;
        for (const Id id : node.dependents) {
            Node& dependent = nodes_[id];
            if (dependent.outcome.state != State::pending) continue;
            if (state != State::succeeded) {
                finish(dependent, State::skipped, "needs " + node.job.name);
            } else if (--dependent.waiting == 0) {
                queue_.push({Clock::now(), id});
            }
        }
    }

    std::vector<Node> nodes_;
    std::map<std::string, Id> ids_;
    std::priority_queue<Ticket, std::vector<Ticket>, std::greater<>> queue_;
    std::size_t unfinished_ = 0;
    std::mutex mutex_;
    std::condition_variable changed_;
};

}  // namespace jobs

int main(int argc, char* argv[]) {
    using namespace std::chrono_literals;
    const auto busy = [](auto duration) { return [duration] { std::this_thread::sleep_for(duration); }; };
    const auto flaky = [failures = 2]() mutable {
        if (failures-- > 0) throw jobs::TransientError("the asset server is busy");
    };

    jobs::Scheduler scheduler;
    scheduler.add({.name = "sync", .retry = {.max_attempts = 4}, .action = flaky});
    scheduler.add({.name = "textures", .needs = {"sync"}, .action = busy(40ms)});
    scheduler.add({.name = "meshes", .needs = {"sync"}, .action = busy(25ms)});
    scheduler.add({.name = "shaders", .action = [] { throw std::runtime_error("undeclared uniform"); }});
    scheduler.add({.name = "lighting", .needs = {"textures", "meshes"}, .action = busy(30ms)});
    scheduler.add({.name = "package", .needs = {"lighting", "shaders"}, .action = busy(10ms)});

    if (argc > 1 && std::string_view{argv[1]} == "--graph") {
        scheduler.write_dot(std::cout);
        return 0;
    }
    for (const auto& [name, outcome] : std::move(scheduler).run(3)) {
        std::cout << std::left << std::setw(10) << name << std::setw(11) << to_string(outcome.state)
                  << "attempts: " << outcome.attempts << "  " << outcome.reason << '\n';
    }
}
