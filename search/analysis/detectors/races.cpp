// Data races: two accesses to the same bytes, one a write and one not atomic, neither of which
// happens before the other.
//
// A race is *witnessed* if its second access was already pending when the first was made. That is
// the test of AtomRace (Letko, Vojnar and Křena), which needs no model of the primitives. A thread
// has been about to make an access ever since its previous event, so one table serves both
// detectors.
//
// Each word remembers a few accesses. Forgetting one can hide a race in this run, but never makes
// one up.

#include <array>

#include "replay/conflict.hpp"
#include "search/analysis/analysis.hpp"
#include "search/analysis/happens_before.hpp"

namespace stressmin {
namespace {

class RaceDetector final : public Analysis {
 public:
  using Analysis::Analysis;

  void begin_run() override {
    order_.clear(output_.has_weak_memory());
    has_strong_order_ = output_.wants_weak_races();
    if (has_strong_order_) strong_order_.clear();
    words_.clear();
    benign_.clear();
  }

  void on_event(const IndexedEvent& event) override {
    if (order_.is_full()) [[unlikely]] {
      output_.send_once(feedback::Overflow());
      return;
    }
    order_.acquire_for(event);
    if (has_strong_order_) pass_on_strengthened(event);
    if (event.is_checked_access()) {
      // A large block is mostly freed untouched, and its start is where a dangling pointer looks.
      constexpr std::uint64_t kMostWordsFreed = 512;
      log_.for_each_word(event, event.kind == EventKind::free ? kMostWordsFreed : UINT64_MAX,
                         [&](ObjectIndex word) { check(event, words_[word]); });
    }
    order_.release_for(event);
  }

  void on_wake(ThreadIndex waker, ThreadIndex woken) override {
    if (order_.is_full()) return;
    order_.wake(waker, woken);
    if (has_strong_order_) strong_order_.wake(waker, woken);
  }

  void on_benign_memory(std::uint64_t address, std::uint64_t size) override {
    benign_.emplace_back(address, address + size);
  }

 private:
  struct Record {
    Time time = 0;
    Time published = 0;  // whoever knows of this time of its thread is ordered after it
  };
  using Word = std::array<Record, 4>;

  void pass_on_strengthened(IndexedEvent event) {
    if (event.is_atomic()) event.order = MemoryOrder::seq_cst;
    event.lag = 0;
    strong_order_.acquire_for(event);
    strong_order_.release_for(event);
  }

  void check(const IndexedEvent& event, Word& word) {
    for (Record& record : word) {
      if (record.time == 0) continue;
      const IndexedEvent& earlier = log_[record.time];
      if (!overlap(earlier.footprint(), event.footprint())) continue;
      if (earlier.thread == event.thread ||
          record.published <= order_.latest_known(earlier.thread, event.thread)) {
        if (replaces(event, earlier)) record = {};
      } else if (conflict(earlier.footprint(), event.footprint()) &&
                 !(earlier.is_atomic() && event.is_atomic())) {
        report(earlier, event);
      }
    }
    // What a thread does alone comes before all that any other thread will do.
    if (event.visibility == Visibility::alone) return;
    // A count that is lowered after a release fence may be freed by whoever sees it reach zero.
    const Time fence =
        event.is_atomic() && !event.only_reads() ? order_.fenced_at(event.thread) : 0;
    *std::ranges::min_element(word, {}, [&](const Record& record) { return worth_of(record); }) = {
        event.time, fence != 0 ? fence : event.time};
  }

  /// Returns whether all that could race with `earlier` would race with `later` too.
  static bool replaces(const IndexedEvent& later, const IndexedEvent& earlier) {
    return later.visibility != Visibility::alone && (earlier.only_reads() || !later.only_reads()) &&
           (earlier.is_atomic() || !later.is_atomic()) && later.address <= earlier.address &&
           earlier.address + earlier.size <= later.address + later.size;
  }

  [[nodiscard]] std::uint64_t worth_of(const Record& record) const {
    if (record.time == 0) return 0;
    const IndexedEvent& event = log_[record.time];
    return pair_key((event.is_atomic() ? 0 : 2) + (event.only_reads() ? 0 : 1), record.time);
  }

  void report(const IndexedEvent& first, const IndexedEvent& second) {
    output_.set_racing(true);
    for (const auto& [begin, end] : benign_) {
      if (second.address < end && begin < second.address + second.size) return;
    }
    const bool witnessed =
        first.time > log_.latest_before_now(second.thread) && second.visibility == Visibility::step;
    DetectorReport::Kind kind = DetectorReport::Kind::race;
    if (first.is_foreign || second.is_foreign) kind = DetectorReport::Kind::doubtful_race;
    if (witnessed) kind = DetectorReport::Kind::witnessed_race;
    // Two threads that each write back what they read can lose an update, atomics or not.
    const bool loses_update = first.updates() && second.updates() && first.size == second.size;
    if (first.may_be_atomic() && second.may_be_atomic() && !loses_update)
      kind = DetectorReport::Kind::race_of_moves;
    const bool is_weak = has_strong_order_ && kind == DetectorReport::Kind::race &&
                         strong_order_.precedes(first, second.thread);
    output_.report(kind, std::array{first.time, second.time}, is_weak);
    output_.suggest(first, second);
    output_.suggest(second, first);
  }

  HappensBefore order_{log_};
  HappensBefore strong_order_{log_};  // as it would be if all atomics were seq_cst
  bool has_strong_order_ = false;
  PerObject<Word> words_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> benign_;
};

}  // namespace

std::unique_ptr<Analysis> make_race_detector(EventLog& log, AnalysisOutput& output) {
  return std::make_unique<RaceDetector>(log, output);
}

}  // namespace stressmin
