#include "trace/weak_choices.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <unordered_map>
#include <utility>

namespace stressmin {
namespace {

/// The changes to one address in their modification order, each with the events that have read it.
/// The first stands for whatever was there before.
struct Modification {
  std::uint32_t event = kNone;
  std::vector<std::uint32_t> readers;
};

class ModificationOrder {
 public:
  void add(const Event& event, std::uint32_t index) {
    const auto source =
        order_.end() - 1 - std::min<std::ptrdiff_t>(event.lag(), std::ssize(order_) - 1);
    if (modifies_object(event)) {
      order_.insert(source + 1, {index});
    } else {
      source->readers.push_back(index);
    }
  }

  [[nodiscard]] const std::vector<Modification>& all() const { return order_; }

 private:
  std::vector<Modification> order_{1};
};

class Precedence {
 public:
  explicit Precedence(std::size_t events) : later_(events), earlier_(events) {}

  void add(std::uint32_t first, std::uint32_t second) {
    if (first == kNone || second == kNone) return;
    later_[first].push_back(second);
    ++earlier_[second];
  }

  void add(const ModificationOrder& order) {
    const std::vector<Modification>& all = order.all();
    for (std::size_t at = 0; at < all.size(); ++at) {
      const std::uint32_t next = at + 1 < all.size() ? all[at + 1].event : kNone;
      add(all[at].event, next);
      for (const std::uint32_t reader : all[at].readers) {
        add(all[at].event, reader);
        add(reader, next);
      }
    }
  }

  /// The result stays as close to the order of the run as it can, and is short if there is a cycle.
  std::vector<std::uint32_t> sorted() && {
    std::priority_queue<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> ready;
    for (std::uint32_t event = 0; event < earlier_.size(); ++event) {
      if (earlier_[event] == 0) ready.push(event);
    }
    std::vector<std::uint32_t> order;
    while (!ready.empty()) {
      order.push_back(ready.top());
      ready.pop();
      for (const std::uint32_t next : later_[order.back()]) {
        if (--earlier_[next] == 0) ready.push(next);
      }
    }
    return order;
  }

 private:
  std::vector<std::vector<std::uint32_t>> later_;
  std::vector<std::uint32_t> earlier_;  // how many
};

}  // namespace

std::uint32_t missed_store(const Run& run, std::uint32_t event) {
  const Event& access = run.events[event];
  const auto gap = std::ranges::upper_bound(run.gaps, event, {}, &Gap::before);
  ModificationOrder order;
  for (std::uint32_t index = gap == run.gaps.begin() ? 0 : gap[-1].before; index < event; ++index) {
    const Event& each = run.events[index];
    if (each.address == access.address && is_atomic_access(each.kind) && modifies_object(each))
      order.add(each, index);
  }
  const std::vector<Modification>& all = order.all();
  return access.lag() == 0 || access.lag() >= all.size() ? kNone
                                                         : all[all.size() - access.lag()].event;
}

std::optional<std::vector<std::uint32_t>> as_interleaving(const Run& run) {
  if (!run.is_whole()) return std::nullopt;
  Precedence precedence(run.events.size());
  std::vector<std::uint32_t> latest(run.threads.size(), kNone);
  std::uint32_t latest_other = kNone;  // Locks, waits and the like all keep their order.
  std::unordered_map<std::uint64_t, ModificationOrder> orders;
  for (std::uint32_t index = 0; index < run.events.size(); ++index) {
    const Event& event = run.events[index];
    precedence.add(std::exchange(latest[event.thread], index), index);
    if (event.kind == EventKind::spawn && event.value != kNone) latest[event.value] = index;
    if (event.kind == EventKind::join && event.value != kNone)
      precedence.add(latest[event.value], index);
    if (accesses_memory(event.kind)) {
      orders[event.address].add(event, index);
    } else if (!is_structural(event.kind) && event.kind != EventKind::fence) {
      precedence.add(std::exchange(latest_other, index), index);
    }
  }
  for (const auto& [address, order] : orders) precedence.add(order);
  std::vector<std::uint32_t> order = std::move(precedence).sorted();
  return order.size() == run.events.size() ? std::optional(std::move(order)) : std::nullopt;
}

}  // namespace stressmin
