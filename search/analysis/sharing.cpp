// What a search steers by: which locations conflict, and which never do.
// An operation on a lock or a condition counts as both a read and a write of it.

#include <array>

#include "replay/conflict.hpp"
#include "search/analysis/analysis.hpp"

namespace stressmin {
namespace {

/// Of a long copy, the start says enough to a strategy that samples.
constexpr std::uint64_t kMostWords = 32;

class Sharing final : public Analysis {
 public:
  using Analysis::Analysis;

  void begin_run() override {
    words_.clear();
    forgotten_.assign(1, {});
  }

  void on_event(const IndexedEvent& event) override {
    // Where an unlock falls follows from where the lock did.
    if (event.object == 0 || event.kind == EventKind::unlock ||
        event.visibility == Visibility::alone || event.visibility == Visibility::implied) {
      return;
    }
    log_.for_each_word(event, output_.is_exhaustive() ? UINT64_MAX : kMostWords,
                       [&](ObjectIndex word) { visit(event, words_[word]); });
    if (log_.is_full()) output_.send_once(feedback::Overflow());
  }

 private:
  struct Word {
    std::array<Time, 8> latest;  // the latest event at each of the last few locations
    std::uint32_t forgotten;     // the head of a list of those that made room
    ThreadIndex forgotten_user;  // the thread of all of those, or kNone
  };

  struct Forgotten {
    Time time = 0;
    std::uint32_t next = 0;
  };

  void visit(const IndexedEvent& event, Word& word) {
    Time* own = nullptr;
    const IndexedEvent* source = &log_[0];
    for (Time& time : word.latest) {
      if (time == 0) break;
      const IndexedEvent& earlier = log_[time];
      if (earlier.location_id == event.location_id && earlier.address == event.address) own = &time;
      if (!overlap(earlier.footprint(), event.footprint())) continue;
      if (!earlier.only_reads() && time > source->time) source = &earlier;
      if (are_rivals(earlier, event)) note_conflict(earlier, event);
    }
    if (word.forgotten != 0 && word.forgotten_user != event.thread) recall(event, word);
    const bool is_known = own != nullptr;
    // The oldest makes room, but never the write that later reads will see.
    if (!is_known)
      own = std::ranges::min_element(word.latest, {}, [&](Time time) {
        return time != 0 && time == source->time ? event.time : time;
      });
    if (!is_known && *own != 0 && output_.is_exhaustive()) forget(*own, word);
    *own = event.time;
    if (event.location_id == LocationId::none) return;
    if (!is_known && is_plain_access(event.kind))
      output_.send_once(feedback::Accessed{event.location_id}, pair_key(event.location_id, 0));
  }

  void forget(Time time, Word& word) {
    const ThreadIndex thread = log_[time].thread;
    word.forgotten_user = word.forgotten == 0 || word.forgotten_user == thread ? thread : kNone;
    forgotten_.push_back({time, word.forgotten});
    word.forgotten = static_cast<std::uint32_t>(forgotten_.size() - 1);
  }

  void recall(const IndexedEvent& event, const Word& word) {
    for (std::uint32_t at = word.forgotten; at != 0; at = forgotten_[at].next) {
      const IndexedEvent& earlier = log_[forgotten_[at].time];
      if (are_rivals(earlier, event)) note_conflict(earlier, event);
    }
  }

  [[nodiscard]] bool are_rivals(const IndexedEvent& earlier, const IndexedEvent& later) const {
    return earlier.thread != later.thread && conflict(earlier.footprint(), later.footprint()) &&
           !log_.must_precede(earlier, later);
  }

  void note_conflict(const IndexedEvent& earlier, const IndexedEvent& later) {
    const LocationId before_earlier = log_.approach_to(earlier, later);
    const LocationId before_later = log_.approach_to(later, earlier);
    if (!noted_.insert(mix(pair_key(earlier.location_id, later.location_id),
                           pair_key(before_earlier, before_later))))
      return;
    const bool is_guarded =
        before_earlier != earlier.location_id && before_later != later.location_id;
    for (const LocationId location_id : {earlier.location_id, later.location_id})
      output_.send_once(feedback::Shared{location_id, is_guarded},
                        pair_key(location_id, is_guarded));
    // A quiet block has no locations, and no thread can be held in one.
    if (earlier.location_id == LocationId::none || later.location_id == LocationId::none) return;
    if (before_earlier != LocationId::none)
      send_conflict({{before_earlier, later.location_id}, earlier.location_id});
    if (before_later != LocationId::none)
      send_conflict({{before_later, earlier.location_id}, later.location_id});
  }

  void send_conflict(const ConflictPair& pair) {
    output_.send_once(feedback::Conflict{pair}, pair_key(pair.ordering.at, pair.ordering.until));
  }

  PerObject<Word> words_;
  std::vector<Forgotten> forgotten_;
  NumberMap noted_;  // kept from run to run
};

}  // namespace

std::unique_ptr<Analysis> make_sharing(EventLog& log, AnalysisOutput& output) {
  return std::make_unique<Sharing>(log, output);
}

}  // namespace stressmin
