// What a search steers by: which spots conflict, which never do, and whose write each read saw.
// An operation on a lock or a condition counts as both a read and a write of it.

#include <array>

#include "analysis/analysis.hpp"
#include "schedule/conflict.hpp"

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
    behaviour_ = 0;
  }

  void on_deed(const Deed& deed) override {
    // Where an unlock falls follows from where the lock did.
    if (deed.object == 0 || deed.kind == EventKind::unlock ||
        deed.visibility == Visibility::alone || deed.visibility == Visibility::implied) {
      return;
    }
    history_.for_each_word(deed, findings_.is_exhaustive() ? UINT64_MAX : kMostWords,
                           [&](ObjectIndex word) { visit(deed, words_[word]); });
    if (history_.is_full()) findings_.tell(feedback::Overflow());
  }

  void end_run() override { findings_.tell_always(feedback::Behaviour{behaviour_}); }

 private:
  struct Word {
    std::array<Time, 8> latest;  // the latest deed at each of the last few spots
    std::uint32_t forgotten;     // the head of a list of those that made room
    ThreadIndex forgotten_user;  // the thread of all of those, or kNone
  };

  struct Forgotten {
    Time time = 0;
    std::uint32_t next = 0;
  };

  void visit(const Deed& deed, Word& word) {
    Time* own = nullptr;
    const Deed* source = &history_[0];
    for (Time& time : word.latest) {
      if (time == 0) break;
      const Deed& earlier = history_[time];
      if (earlier.spot == deed.spot && earlier.address == deed.address) own = &time;
      if (!overlap(earlier.footprint(), deed.footprint())) continue;
      if (!earlier.only_reads() && time > source->time) source = &earlier;
      if (are_rivals(earlier, deed)) note_conflict(earlier, deed);
    }
    if (word.forgotten != 0 && word.forgotten_user != deed.thread) recall(deed, word);
    const bool is_known = own != nullptr;
    // The oldest makes room, but never the write that later reads will see.
    if (!is_known)
      own = std::ranges::min_element(word.latest, {}, [&](Time time) {
        return time != 0 && time == source->time ? deed.time : time;
      });
    if (!is_known && *own != 0 && findings_.is_exhaustive()) forget(*own, word);
    *own = deed.time;
    if (deed.spot == Spot::none) return;
    if (!is_known && is_plain_access(deed.kind))
      findings_.tell(feedback::Accessed{deed.spot}, pair_key(deed.spot, 0));
    if (deed.kind == EventKind::write || deed.kind == EventKind::atomic_store) return;
    const Spot writer = source->time != 0 && are_rivals(*source, deed) ? source->spot : Spot::none;
    if (findings_.tell(feedback::ReadsFrom{writer, deed.spot}, pair_key(writer, deed.spot))) {
      behaviour_ += scramble(pair_key(writer, deed.spot));
    }
  }

  void forget(Time time, Word& word) {
    const ThreadIndex thread = history_[time].thread;
    word.forgotten_user = word.forgotten == 0 || word.forgotten_user == thread ? thread : kNone;
    forgotten_.push_back({time, word.forgotten});
    word.forgotten = static_cast<std::uint32_t>(forgotten_.size() - 1);
  }

  void recall(const Deed& deed, const Word& word) {
    for (std::uint32_t at = word.forgotten; at != 0; at = forgotten_[at].next) {
      const Deed& earlier = history_[forgotten_[at].time];
      if (are_rivals(earlier, deed)) note_conflict(earlier, deed);
    }
  }

  [[nodiscard]] bool are_rivals(const Deed& earlier, const Deed& later) const {
    return earlier.thread != later.thread && conflict(earlier.footprint(), later.footprint()) &&
           !history_.must_precede(earlier, later);
  }

  void note_conflict(const Deed& earlier, const Deed& later) {
    const Spot before_earlier = history_.approach_to(earlier, later);
    const Spot before_later = history_.approach_to(later, earlier);
    if (!noted_.insert(
            mix(pair_key(earlier.spot, later.spot), pair_key(before_earlier, before_later))))
      return;
    const bool is_guarded = before_earlier != earlier.spot && before_later != later.spot;
    for (const Spot spot : {earlier.spot, later.spot})
      findings_.tell(feedback::Shared{spot, is_guarded}, pair_key(spot, is_guarded));
    // A quiet block has no spots, and no thread can be held in one.
    if (earlier.spot == Spot::none || later.spot == Spot::none) return;
    if (before_earlier != Spot::none) tell_conflict({{before_earlier, later.spot}, earlier.spot});
    if (before_later != Spot::none) tell_conflict({{before_later, earlier.spot}, later.spot});
  }

  void tell_conflict(const Lead& lead) {
    findings_.tell(feedback::Conflict{lead}, pair_key(lead.ordering.at, lead.ordering.until));
  }

  PerObject<Word> words_;
  std::vector<Forgotten> forgotten_;
  NumberMap noted_;  // kept from run to run
  std::uint64_t behaviour_ = 0;
};

}  // namespace

std::unique_ptr<Analysis> make_sharing(History& history, Findings& findings) {
  return std::make_unique<Sharing>(history, findings);
}

}  // namespace stressmin
