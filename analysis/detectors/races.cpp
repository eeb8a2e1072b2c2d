// Data races: two accesses to the same bytes, one a write and one not atomic, neither of which
// happens before the other.
//
// A race is *witnessed* if its second access was already pending when the first was made. That is
// the test of AtomRace (Letko, Vojnar and Křena), which needs no model of the primitives. A thread
// has been about to make an access ever since its previous deed, so one table serves both
// detectors.
//
// Each word remembers a few accesses. Forgetting one can hide a race in this run, but never makes
// one up.

#include <array>

#include "analysis/analysis.hpp"
#include "analysis/happens_before.hpp"
#include "schedule/conflict.hpp"

namespace stressmin {
namespace {

class RaceDetector final : public Analysis {
 public:
  using Analysis::Analysis;

  void begin_run() override {
    order_.clear();
    words_.clear();
    benign_.clear();
  }

  void on_deed(const Deed& deed) override {
    if (order_.is_full()) [[unlikely]] {
      findings_.tell(feedback::Overflow());
      return;
    }
    order_.acquire_for(deed);
    if (deed.is_checked_access()) {
      // A large block is mostly freed untouched, and its start is where a dangling pointer looks.
      constexpr std::uint64_t kMostWordsFreed = 512;
      history_.for_each_word(deed, deed.kind == EventKind::free ? kMostWordsFreed : UINT64_MAX,
                             [&](ObjectIndex word) { check(deed, words_[word]); });
    }
    order_.release_for(deed);
  }

  void on_wake(ThreadIndex waker, ThreadIndex woken) override {
    if (!order_.is_full()) order_.wake(waker, woken);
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

  void check(const Deed& deed, Word& word) {
    for (Record& record : word) {
      if (record.time == 0) continue;
      const Deed& earlier = history_[record.time];
      if (!overlap(earlier.footprint(), deed.footprint())) continue;
      if (earlier.thread == deed.thread ||
          record.published <= order_.knowledge_of(earlier.thread, deed.thread)) {
        if (replaces(deed, earlier)) record = {};
      } else if (conflict(earlier.footprint(), deed.footprint()) &&
                 !(earlier.is_atomic() && deed.is_atomic())) {
        report(earlier, deed);
      }
    }
    // What a thread does alone comes before all that any other thread will do.
    if (deed.visibility == Visibility::alone) return;
    // A count that is lowered after a release fence may be freed by whoever sees it reach zero.
    const Time fence = deed.is_atomic() && !deed.only_reads() ? order_.fenced_at(deed.thread) : 0;
    *std::ranges::min_element(word, {}, [&](const Record& record) { return worth_of(record); }) = {
        deed.time, fence != 0 ? fence : deed.time};
  }

  /// Whether all that could race with `earlier` would race with `later` too.
  static bool replaces(const Deed& later, const Deed& earlier) {
    return later.visibility != Visibility::alone && (earlier.only_reads() || !later.only_reads()) &&
           (earlier.is_atomic() || !later.is_atomic()) && later.address <= earlier.address &&
           earlier.address + earlier.size <= later.address + later.size;
  }

  [[nodiscard]] std::uint64_t worth_of(const Record& record) const {
    if (record.time == 0) return 0;
    const Deed& deed = history_[record.time];
    return pair_key((deed.is_atomic() ? 0 : 2) + (deed.only_reads() ? 0 : 1), record.time);
  }

  void report(const Deed& first, const Deed& second) {
    for (const auto& [begin, end] : benign_) {
      if (second.address < end && begin < second.address + second.size) return;
    }
    const bool witnessed = first.time > history_.latest_before_now(second.thread) &&
                           second.visibility == Visibility::step;
    Hazard::Kind kind = Hazard::Kind::race;
    if (first.is_foreign || second.is_foreign) kind = Hazard::Kind::doubtful_race;
    if (witnessed) kind = Hazard::Kind::witnessed_race;
    // Two threads that each write back what they read can lose an update, atomics or not.
    const bool loses_update = first.updates() && second.updates() && first.size == second.size;
    if (first.may_be_atomic() && second.may_be_atomic() && !loses_update)
      kind = Hazard::Kind::race_of_moves;
    findings_.report(kind, std::array{first.time, second.time});
    findings_.suggest(first, second);
    findings_.suggest(second, first);
  }

  HappensBefore order_{history_};
  PerObject<Word> words_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> benign_;
};

}  // namespace

std::unique_ptr<Analysis> make_race_detector(History& history, Findings& findings) {
  return std::make_unique<RaceDetector>(history, findings);
}

}  // namespace stressmin
