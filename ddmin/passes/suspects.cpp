#include "ddmin/passes/suspects.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <span>
#include <unordered_map>

namespace stressmin {
namespace {

constexpr std::size_t kMostSuspects = 24;
constexpr std::uint32_t kFewestArrivals = 256;

/// How many of a thread's accesses before and after a switch are compared.
constexpr std::size_t kNearbyAccesses = 32;
constexpr std::size_t kEventsAhead = 512;

/// How many of a thread's last stops are suspected for being close to the failure.
constexpr std::size_t kLastStops = 4;

// What speaks for a place.
constexpr double kSawAChange = 2;   // what the thread had read was changed while it stood there
constexpr double kUsedItAgain = 6;  // and it went on to use that
constexpr double kStopOfTheFailing = 12;  // it is the last stop of a thread that fails or hangs
constexpr double kStopOfAnother = 4;
constexpr double kWasSeenHalfDone =
    14;  // the failing thread has just read what it had just written

constexpr double kSawItPublished = 7;  // the same, where the write was made under a lock
constexpr double kIsUnguarded = 3;     // threads meet there, and it lies outside all locks
/// That last counts in full only where threads come this often.
constexpr double kArrivalsOfALoop = 64;
/// A thread stores to an atomic that it has just loaded, and others change that too.
constexpr double kSplitsAnUpdate = 16;
/// A write is fresh for so many further accesses of its thread.
constexpr std::size_t kAccessesWhileFresh = 4;

bool can_be_held_at(EventKind kind) {
  return !is_structural(kind) && kind != EventKind::reenter && kind != EventKind::wake &&
         kind != EventKind::timeout;
}

class Suspicion {
 public:
  explicit Suspicion(const Run& run) : run_(run) {
    for (const Event& event : run.events) {
      ThreadIndex& user = users_.try_emplace(event.address, event.thread).first->second;
      if (user != event.thread) user = kNone;
      // What the main thread sets up before any other has used it is as good as constant.
      if (!modifies_object(event) || user == kMainThread) continue;
      ThreadIndex& changer = changers_.try_emplace(event.address, event.thread).first->second;
      if (changer != event.thread) changer = kNone;
    }
    find_meeting_points();
    for (std::size_t index = 0; index < run.events.size(); ++index) visit(index);
    double rank = 0;
    for (const FreshRead& read : fresh_reads_)
      suspect(stack_hash_after(read.last_event), read.weight / ++rank);
    std::unordered_map<ThreadKey, std::size_t> later_choices;
    for (std::size_t index = run.choices.size(); index-- > 0;) {
      const Choice& choice = run.choices[index];
      if (choice.kind != Choice::Kind::preemption) continue;
      const std::size_t rank = ++later_choices[choice.thread];
      suspect(meeting_point_of(choice.stack_hash),
              rank <= kLastStops && is_sudden() ? kStopOfAnother / static_cast<double>(rank) : 0);
    }
    if (run.failure->thread != kNone) suspect_last_stops(run.failure->thread);
    for (const Waiter& waiter : run.failure->waiters) {
      if (!can_be_held_at(waiter.operation)) continue;
      suspect_last_stops(waiter.thread);
      if (waiter.call_stack != kNone)
        suspect(run.call_stacks[waiter.call_stack].stack_hash, kStopOfTheFailing + 1);
    }
  }

  [[nodiscard]] std::vector<HoldPoint> ranking() const {
    std::vector<std::pair<double, HoldPoint>> ranked;
    for (const auto& [stack_hash, evidence] : evidence_) {
      if (!evidence.is_suspected && !evidence.is_unguarded) continue;
      const double share = evidence.stops == 0 ? 0 : evidence.shape / evidence.stops;
      const std::uint64_t arrivals = std::uint64_t{evidence.arrivals} * run_.totals.events /
                                     std::max<std::size_t>(run_.events.size(), 1);
      ranked.emplace_back(
          evidence.closeness + (share + evidence.best_shape) / 2 +
              (evidence.is_unguarded
                   ? kIsUnguarded * std::min(1.0, evidence.arrivals / kArrivalsOfALoop)
                   : 0),
          HoldPoint{location_of(run_, stack_hash),
                    static_cast<std::uint32_t>(
                        std::clamp<std::uint64_t>(arrivals, kFewestArrivals, UINT32_MAX))});
    }
    std::ranges::sort(ranked, std::greater());
    std::vector<HoldPoint> points;
    for (const auto& [score, point] : ranked) {
      if (points.size() < kMostSuspects) points.push_back(point);
    }
    return points;
  }

 private:
  struct Evidence {
    bool is_suspected = false;
    bool is_unguarded = false;
    double closeness = 0;
    double shape = 0;  // summed over the stops
    double best_shape = 0;
    std::uint32_t stops = 0;
    std::uint32_t arrivals = 0;
  };

  /// The failing thread has used a write that another thread had just made.
  struct FreshRead {
    std::size_t last_event;  // of that thread
    double weight;
  };

  struct Change {
    std::size_t event = 0;
    bool was_guarded = false;
  };

  struct Past {
    std::deque<std::uint64_t> accessed;
    std::deque<StackHash> stops;  // the latest first
    std::size_t last_event = 0;
    std::deque<std::size_t> last_accesses;  // to shared memory
    std::uint32_t locks = 0;
  };

  /// Returns whether another thread can tell that this step was put off.
  [[nodiscard]] bool is_meeting_point(const Event& event) const {
    return !has_object(event.kind) ||
           (users_.at(event.address) == kNone && changers_.contains(event.address));
  }

  /// To hold a thread before a step that no other can see is to hold it at its next meeting point.
  /// So all such places count as that one, and a search does not try one hold under many names.
  void find_meeting_points() {
    std::vector<StackHash> next(run_.threads.size(), StackHash::any);
    meeting_points_.resize(run_.events.size());
    for (std::size_t index = run_.events.size(); index-- > 0;) {
      const Event& event = run_.events[index];
      const StackHash stack_hash = stack_hash_of(run_, event);
      if (is_meeting_point(event))
        next[event.thread] = can_be_held_at(event.kind) ? stack_hash : StackHash::any;
      meeting_points_[index] =
          next[event.thread] == StackHash::any ? stack_hash : next[event.thread];
      StackHash& usual =
          usual_meeting_points_.try_emplace(stack_hash, meeting_points_[index]).first->second;
      if (is_meeting_point(event)) usual = stack_hash;
    }
  }

  [[nodiscard]] StackHash meeting_point_of(StackHash stack_hash) const {
    const auto found = usual_meeting_points_.find(stack_hash);
    return found == usual_meeting_points_.end() ? stack_hash : found->second;
  }

  /// Returns whether the failure comes while the threads are at work, and not in a check after
  /// them.
  [[nodiscard]] bool is_sudden() const {
    return run_.failure->thread != kMainThread || !run_.failure->waiters.empty();
  }

  void suspect(StackHash stack_hash, double closeness) {
    if (stack_hash == StackHash::any) return;
    Evidence& evidence = evidence_[stack_hash];
    evidence.is_suspected = true;
    evidence.closeness = std::max(evidence.closeness, closeness);
  }

  void suspect_last_stops(ThreadIndex thread) {
    double rank = 0;
    for (const StackHash stop : pasts_[thread].stops) suspect(stop, kStopOfTheFailing / ++rank);
  }

  void visit(std::size_t index) {
    const Event& event = run_.events[index];
    // What the threads did before a gap says nothing of the steps after it.
    const bool follows_gap = std::ranges::binary_search(run_.gaps, index, {}, &Gap::before);
    if (follows_gap) {
      for (auto& [thread, each] : pasts_)
        each = {.stops = std::move(each.stops), .last_event = index};
    }
    Past& past = pasts_[event.thread];
    const StackHash stack_hash = stack_hash_of(run_, event);
    ++evidence_[stack_hash].arrivals;
    evidence_[stack_hash].is_unguarded |= stack_hash != StackHash::any && past.locks == 0 &&
                                          has_object(event.kind) && can_be_held_at(event.kind) &&
                                          is_meeting_point(event);
    if (index > 0 && !follows_gap && run_.events[index - 1].thread != event.thread &&
        can_be_held_at(event.kind))
      note_stop(index, meeting_points_[index], past);
    past.last_event = index;
    if (event.kind == EventKind::lock || event.kind == EventKind::reenter) ++past.locks;
    if ((event.kind == EventKind::unlock || event.kind == EventKind::wait) && past.locks > 0)
      --past.locks;
    if (!accesses_memory(event.kind)) return;
    if (event.thread == run_.failure->thread) note_fresh_read(event);
    if (splits_an_update(event, past)) suspect(stack_hash, kSplitsAnUpdate);
    if (users_[event.address] == kNone) past.last_accesses.push_back(index);
    if (past.last_accesses.size() > kAccessesWhileFresh) past.last_accesses.pop_front();
    if (modifies_object(event)) last_changes_[event.address] = {index, past.locks > 0};
    if (std::ranges::count(past.accessed, event.address) == 0)
      past.accessed.push_back(event.address);
    if (past.accessed.size() > kNearbyAccesses) past.accessed.pop_front();
  }

  [[nodiscard]] bool splits_an_update(const Event& event, const Past& past) const {
    if (event.kind != EventKind::atomic_store || past.locks > 0 || past.last_accesses.empty())
      return false;
    const Event& last = run_.events[past.last_accesses.back()];
    const auto changer = changers_.find(event.address);
    return last.kind == EventKind::atomic_load && last.address == event.address &&
           changer != changers_.end() && changer->second == kNone;
  }

  /// Notes where another thread stands if the failing one is using a write that it has just made.
  void note_fresh_read(const Event& event) {
    const auto change = last_changes_.find(event.address);
    if (change == last_changes_.end() || run_.events[change->second.event].thread == event.thread)
      return;
    const Past& writer = pasts_[run_.events[change->second.event].thread];
    if (std::ranges::count(writer.last_accesses, change->second.event) == 0 || writer.locks > 0 ||
        (!fresh_reads_.empty() && fresh_reads_.front().last_event == writer.last_event))
      return;
    fresh_reads_.push_front(
        {writer.last_event, change->second.was_guarded ? kSawItPublished : kWasSeenHalfDone});
    if (fresh_reads_.size() > 2 * kLastStops) fresh_reads_.pop_back();
  }

  /// Returns where the thread of an event stood after it.
  [[nodiscard]] StackHash stack_hash_after(std::size_t index) const {
    const ThreadIndex thread = run_.events[index].thread;
    const auto next =
        std::ranges::find(std::span(run_.events).subspan(index + 1), thread, &Event::thread);
    if (std::to_address(next) != run_.events.data() + run_.events.size())
      return can_be_held_at(next->kind) ? meeting_points_[static_cast<std::size_t>(
                                              std::to_address(next) - run_.events.data())]
                                        : StackHash::any;
    const auto last = std::find_if(
        run_.choices.rbegin(), run_.choices.rend(),
        [&](const Choice& choice) { return choice.thread == run_.threads[thread].key; });
    return last == run_.choices.rend() ? StackHash::any : meeting_point_of(last->stack_hash);
  }

  /// The thread goes on at this event, after others have run.
  void note_stop(std::size_t index, StackHash stack_hash, Past& past) {
    suspect(stack_hash, 0);
    // Where it holds a lock, the others have mostly been kept from what it was using.
    if (past.locks == 0 || !run_.failure->waiters.empty()) past.stops.push_front(stack_hash);
    if (past.stops.size() > kLastStops) past.stops.pop_back();
    double shape = 0;
    for (const std::uint64_t address : past.accessed) {
      const auto change = last_changes_.find(address);
      if (change == last_changes_.end() || change->second.event <= past.last_event) continue;
      shape = std::max(shape, kSawAChange + weight_of_next_use(index, address));
    }
    Evidence& evidence = evidence_[stack_hash];
    ++evidence.stops;
    evidence.shape += shape;
    evidence.best_shape = std::max(evidence.best_shape, shape);
  }

  /// To overwrite the change unseen is the strongest sign.
  [[nodiscard]] double weight_of_next_use(std::size_t index, std::uint64_t address) const {
    std::size_t shared = 0;
    for (std::size_t at = index;
         at < std::min(index + kEventsAhead, run_.events.size()) && shared < kNearbyAccesses;
         ++at) {
      const Event& event = run_.events[at];
      if (event.thread != run_.events[index].thread || !accesses_memory(event.kind)) continue;
      ++shared;
      if (event.address != address) continue;
      const bool overwrites =
          event.kind == EventKind::write || event.kind == EventKind::atomic_store;
      return overwrites ? kUsedItAgain : kUsedItAgain / 3;
    }
    return 0;
  }

  const Run& run_;
  std::map<StackHash, Evidence> evidence_;
  std::unordered_map<std::uint64_t, ThreadIndex> users_;     // or kNone, if an address has several
  std::unordered_map<std::uint64_t, ThreadIndex> changers_;  // the same
  std::vector<StackHash> meeting_points_;                    // by event
  std::unordered_map<StackHash, StackHash> usual_meeting_points_;
  std::deque<FreshRead> fresh_reads_;  // the latest first
  std::unordered_map<ThreadIndex, Past> pasts_;
  std::unordered_map<std::uint64_t, Change> last_changes_;
};

}  // namespace

std::vector<HoldPoint> suspect_points(const Run& failing) { return Suspicion(failing).ranking(); }

}  // namespace stressmin
