// GoodLock (Bensalem and Havelund, "Dynamic Deadlock Analysis of Multi-threaded Programs"). An edge
// leads from a lock that a thread holds to one that it then waits for. A cycle may be a deadlock,
// unless two of its edges belong to one thread, were made under a common guard lock, or are ordered
// by a spawn or a join.
//
// It can be wrong, because something other than a lock may keep the threads apart.

#include <array>

#include "search/analysis/analysis.hpp"

namespace stressmin {
namespace {

/// Cycles of more threads are rare, and looking for them takes exponential time.
constexpr std::size_t kLongestCycle = 4;
constexpr std::uint32_t kMostEdgesPerSearch = 1000;
constexpr std::size_t kMostHeld = 8;

class GoodLock final : public Analysis {
 public:
  using Analysis::Analysis;

  void begin_run() override {
    edges_.assign(1, {});
    newest_from_.clear();
    threads_of_.clear();
  }

  void on_event(const IndexedEvent& event) override {
    if (!event.takes_lock() || event.kind == EventKind::try_lock || event.outer_lock == 0) return;
    std::span<const Time> held = log_.locks_of(event.thread);
    held = held.first(std::min(held.size() - 1, kMostHeld));
    Edge edge{.wanted = event.time};
    std::uint64_t shape = pair_key(event.object, event.stack_hash);
    for (std::size_t i = 0; i < held.size(); ++i) {
      const IndexedEvent& lock = log_[held[i]];
      if (lock.object == event.object) return;  // a recursive mutex
      edge.guards[i] = held[i];
      shape = mix(shape, pair_key(lock.object, lock.stack_hash));
    }
    // Of edges that differ only in their thread, two are enough to meet any other.
    std::uint32_t& known = threads_of_[shape];
    if (known == kNone || known == event.thread + 1) return;
    known = known == 0 ? event.thread + 1 : kNone;
    for (const Time taken : held) add(edge, taken);
  }

 private:
  struct Edge {
    Time held = 0;
    Time wanted = 0;
    std::array<Time, kMostHeld> guards{};
    std::uint32_t next = 0;  // from the same lock
  };

  void add(Edge edge, Time held) {
    edge.held = held;
    edge.next =
        std::exchange(newest_from_[log_[held].object], static_cast<std::uint32_t>(edges_.size()));
    edges_.push_back(edge);
    path_.assign(1, &edges_.back());
    budget_ = kMostEdgesPerSearch;
    extend_path();
  }

  void extend_path() {
    const IndexedEvent& wanted = log_[path_.back()->wanted];
    if (path_.size() > 1 && blocks(log_[path_.front()->held], wanted)) return report_path();
    if (path_.size() == kLongestCycle) return;
    for (std::uint32_t at = newest_from_[wanted.object]; at != 0 && budget_ > 0;
         at = edges_[at].next) {
      --budget_;
      const Edge& edge = edges_[at];
      const auto excludes_it = [&](const Edge* other) { return exclude(edge, *other); };
      if (!blocks(log_[edge.held], wanted) || std::ranges::any_of(path_, excludes_it)) continue;
      path_.push_back(&edge);
      extend_path();
      path_.pop_back();
    }
  }

  static bool blocks(const IndexedEvent& held, const IndexedEvent& wanted) {
    return held.object == wanted.object && !(held.is_shared() && wanted.is_shared());
  }

  /// Returns whether the two threads could never be at these edges at once.
  [[nodiscard]] bool exclude(const Edge& a, const Edge& b) const {
    const auto [early, late] = std::minmax(a.wanted, b.wanted);
    if (log_.must_precede(log_[early], log_[late])) return true;
    return std::ranges::any_of(a.guards, [&](Time mine) {
      return mine != 0 && std::ranges::any_of(b.guards, [&](Time theirs) {
               return blocks(log_[mine], log_[theirs]);
             });
    });
  }

  void report_path() {
    std::array<Time, 2 * kLongestCycle> accesses{};
    for (std::size_t i = 0; i < path_.size(); ++i) {
      accesses[2 * i] = path_[i]->held;
      accesses[2 * i + 1] = path_[i]->wanted;
      const IndexedEvent& rival = log_[path_[(i + 1) % path_.size()]->held];
      const LocationId at = log_[path_[i]->wanted].location_id;
      if (at != LocationId::none) output_.send_suspicion({at, rival.location_id});
    }
    output_.report(DetectorReport::Kind::lock_order, std::span(accesses).first(2 * path_.size()));
  }

  std::vector<Edge> edges_;
  PerObject<std::uint32_t> newest_from_;
  NumberMap threads_of_;  // for each shape of edge: 1 + its only thread, or kNone after a second
  std::vector<const Edge*> path_;
  std::uint32_t budget_ = 0;
};

}  // namespace

std::unique_ptr<Analysis> make_goodlock(EventLog& log, AnalysisOutput& output) {
  return std::make_unique<GoodLock>(log, output);
}

}  // namespace stressmin
