#include "search/generate/check/linearizability.hpp"

#include <algorithm>
#include <numeric>

namespace stressmin {
namespace {

/// Indices into a run's calls.
using Order = std::vector<std::size_t>;

/// A result with one bit of chance in it gets past this many repeats once in 256 times.
constexpr std::uint32_t kRepeatsBeforeAnAlarm = 8;
constexpr std::size_t kMostOptionalCalls = 10;

const Execution& execute(const Execution& run, const Order& order, const SerialRunner& serially,
                         std::uint32_t environment_seed = 0) {
  std::vector<CallTag> tags;
  tags.reserve(order.size());
  for (const std::size_t call : order) tags.push_back(run.calls[call].tag);
  return serially(tags, environment_seed);
}

/// Walks through the orders of some of a run's calls that keep its real-time order, the likeliest
/// first. `visit` returns how many leading calls of an order have settled its fate, and the others
/// that begin with those are skipped. So 0 ends the walk.
class Orders {
 public:
  Orders(std::span<const HistoryCall> calls, Order chosen)
      : calls_(calls), order_(std::move(chosen)) {
    const auto is_concurrent = [&](std::size_t call) {
      return calls[call].phase == Phase::concurrent;
    };
    const auto first = std::ranges::find_if(order_, is_concurrent);
    const auto last = std::find_if_not(first, order_.end(), is_concurrent);
    // A call that never ended has the stamp 0, which this makes the latest.
    std::sort(first, last, [&](std::size_t a, std::size_t b) {
      return std::pair(calls[a].ended - 1, a) < std::pair(calls[b].ended - 1, b);
    });
    begin_ = static_cast<std::size_t>(first - order_.begin());
    end_ = static_cast<std::size_t>(last - order_.begin());
  }

  void walk(const std::function<std::size_t(const Order&)>& visit) { extend(begin_, visit); }

 private:
  std::size_t extend(std::size_t depth, const std::function<std::size_t(const Order&)>& visit) {
    if (depth == end_) return visit(order_);
    const auto here = order_.begin() + static_cast<std::ptrdiff_t>(depth);
    const auto end = order_.begin() + static_cast<std::ptrdiff_t>(end_);
    for (auto next = here; next != end; ++next) {
      const auto comes_first = [&](std::size_t other) {
        return calls_[other].precedes(calls_[*next]);
      };
      if (std::any_of(here, end, comes_first)) continue;
      std::rotate(here, next, next + 1);
      const std::size_t settled = extend(depth + 1, visit);
      std::rotate(here, here + 1, next + 1);
      if (settled <= depth) return settled;
    }
    return depth;
  }

  std::span<const HistoryCall> calls_;
  Order order_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

/// Where a serial order first differs from the run.
struct Parting {
  std::size_t calls = SIZE_MAX;  // how many had begun by then
  std::optional<std::size_t> culprit;

  [[nodiscard]] bool exists() const { return calls != SIZE_MAX; }
};

Parting compare(const Execution& run, const Order& order, const Execution& serial) {
  Parting parting;
  const auto part = [&](std::size_t calls, std::size_t culprit) {
    if (calls < parting.calls) parting = {calls, culprit};
  };
  const std::size_t begun = std::min(serial.calls.size(), order.size());
  for (std::size_t i = 0; i < begun; ++i) {
    const HistoryCall& actual = run.calls[order[i]];
    const HistoryCall& expected = serial.calls[i];
    std::size_t next = i + 1;
    for (; next < begun && !expected.precedes(serial.calls[next]); ++next) {
      if (actual.precedes(run.calls[order[next]])) part(next + 1, order[i]);
    }
    bool differs = actual.has_ended() != expected.has_ended();
    if (differs) {
      // A call that a fatal failure has cut short might have done anything.
      differs = (actual.has_ended() ? serial : run).history_end != HistoryEnd::fatal;
    } else if (actual.has_ended()) {
      differs = !actual.is_allowed && actual.digest != expected.digest;
    }
    if (differs) part(expected.has_ended() ? next : std::min(next + 1, order.size()), order[i]);
  }
  if (begun < order.size() && serial.history_end != HistoryEnd::fatal)
    part(begun + 1, order[begun]);
  return parting;
}

class LinearizabilityChecker {
 public:
  LinearizabilityChecker(const Execution& run, const SerialRunner& serially)
      : run_(run), serially_(serially) {}

  CheckResult rule() {
    // A call that threw what it may throw has either taken effect or not.
    Order optional;
    for (std::size_t call = 0; call < run_.calls.size(); ++call) {
      if (run_.calls[call].is_allowed && run_.calls[call].phase == Phase::concurrent)
        optional.push_back(call);
    }
    optional.resize(std::min(optional.size(), kMostOptionalCalls));
    for (std::size_t kept = 0; kept < std::size_t{1} << optional.size() && !result_; ++kept) {
      Order chosen(run_.calls.size());
      std::iota(chosen.begin(), chosen.end(), 0);
      for (std::size_t i = 0; i < optional.size(); ++i) {
        if ((kept >> i & 1) == 0) std::erase(chosen, optional[i]);
      }
      Orders(run_.calls, std::move(chosen)).walk([&](const Order& order) {
        return examine(order);
      });
    }
    const bool is_serial =
        std::ranges::count(run_.calls, Phase::concurrent, &HistoryCall::phase) == 0;
    const std::uint32_t repeats = !result_ ? kRepeatsBeforeAnAlarm : is_serial ? 1 : 0;
    if (std::optional<CheckResult> unsteady = find_unsteady_call(repeats)) return *unsteady;
    return {result_.value_or(CheckResult::Kind::unexplained), best_.culprit};
  }

 private:
  std::size_t examine(const Order& order) {
    const Execution& serial = execute(run_, order, serially_);
    Parting parting = compare(run_, order, serial);
    if (!parting.exists()) {
      const bool is_cut_short = serial.calls.size() < order.size() ||
                                !std::ranges::all_of(serial.calls, &HistoryCall::has_ended);
      if (serial.history_end == HistoryEnd::fatal &&
          (is_cut_short || run_.history_end == HistoryEnd::fatal)) {
        result_ = CheckResult::Kind::fails_serially;
        if (!serial.calls.empty() && !serial.calls.back().has_ended())
          parting.culprit = order[serial.calls.size() - 1];
      } else if (run_.history_end == HistoryEnd::passed ||
                 (run_.history_end == HistoryEnd::stuck && blocks_when_last(order))) {
        result_ = CheckResult::Kind::explained;
      }
      parting.calls = order.size();
    }
    if (result_ || closest_.empty() || parting.calls > best_.calls) {
      best_ = parting;
      closest_ = order;
    }
    return result_ ? 0 : parting.calls;
  }

  bool blocks_when_last(const Order& order) {
    Order moved;
    for (const bool ended : {true, false}) {
      std::ranges::copy_if(order, std::back_inserter(moved),
                           [&](std::size_t call) { return run_.calls[call].has_ended() == ended; });
    }
    const Execution& serial = execute(run_, moved, serially_);
    for (std::size_t i = 0; i < std::min(moved.size(), serial.calls.size()); ++i) {
      if (!run_.calls[moved[i]].has_ended() && serial.calls[i].has_ended()) return false;
    }
    return true;
  }

  std::optional<CheckResult> find_unsteady_call(std::uint32_t repeats) {
    if (repeats == 0) return std::nullopt;
    const std::vector<HistoryCall> first = execute(run_, closest_, serially_).calls;
    for (std::uint32_t environment_seed = 1; environment_seed <= repeats; ++environment_seed) {
      const std::vector<HistoryCall>& again =
          execute(run_, closest_, serially_, environment_seed).calls;
      for (std::size_t i = 0; i < std::min({first.size(), again.size(), closest_.size()}); ++i) {
        if (first[i].has_ended() && again[i].has_ended() && first[i].digest != again[i].digest) {
          return CheckResult{CheckResult::Kind::unsteady, closest_[i], {first[i], again[i]}};
        }
      }
    }
    return std::nullopt;
  }

  const Execution& run_;
  const SerialRunner& serially_;
  std::optional<CheckResult::Kind> result_;
  Order closest_;
  Parting best_;  // of `closest_`
};

}  // namespace

CheckResult check_linearizability(const Execution& run, const SerialRunner& serially) {
  return LinearizabilityChecker(run, serially).rule();
}

std::vector<Execution> list_serial_orders(const Execution& run, const SerialRunner& serially,
                                          std::size_t most) {
  Order all(run.calls.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Execution> executions;
  Orders(run.calls, std::move(all)).walk([&](const Order& order) {
    Execution& serial = executions.emplace_back(execute(run, order, serially));
    serial.calls.resize(std::min(serial.calls.size(), order.size()));
    for (std::size_t i = 0; i < serial.calls.size(); ++i)
      serial.calls[i].call = run.calls[order[i]].call;
    return executions.size() == most ? 0 : order.size();
  });
  return executions;
}

}  // namespace stressmin
