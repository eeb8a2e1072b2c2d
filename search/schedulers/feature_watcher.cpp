#include "search/schedulers/feature_watcher.hpp"

#include <bit>
#include <utility>

namespace stressmin {
namespace {

using Kind = feedback::Reached::Kind;

/// In a run with more steps that may conflict, nearly every state would be new.
constexpr std::uint32_t kChoicesOfAShortRun = 200;

constexpr std::size_t kMostFeaturesOfARun = 256;
constexpr std::size_t kMostStretches = 1024;

/// Small numbers stand for themselves, and others for their power of two. Pointers are all alike.
std::uint64_t rough_size_of(std::uint64_t value) {
  constexpr std::uint64_t kSmall = 4;
  constexpr std::uint64_t kWidestNumber = 33;
  return value < kSmall ? value
                        : kSmall + std::min<std::uint64_t>(std::bit_width(value), kWidestNumber);
}

}  // namespace

FeatureWatcher::FeatureWatcher(const SchedulerHints& hints, std::uint32_t rare_passes,
                               FeedbackSink& sink)
    : known_(hints.features),
      frequencies_(hints.frequencies),
      sink_(sink),
      rare_passes_(rare_passes),
      follows_states_(hints.choices != 0 && hints.choices <= kChoicesOfAShortRun) {}

void FeatureWatcher::arrive(const Threads& threads) {
  const auto place = static_cast<std::uint64_t>(threads.pending(threads.running()).location_id);
  if (follows_states_)
    state_ += scramble(place) - std::exchange(places_[threads.running()], scramble(place));
  if (is_atomic_access(last_.kind)) {
    const std::uint64_t value = threads.last_atomic_value();
    note(mix(scramble(static_cast<std::uint64_t>(last_.location_id)), rough_size_of(value)),
         Kind::value, threads);
    if (follows_states_ && !only_reads(last_.kind)) {
      const auto hash = static_cast<std::uint32_t>(mix(last_.address, value));
      state_ += hash;
      state_ -= std::exchange(values_[last_.address], hash);
      note(scramble(state_), Kind::state, threads);
    }
  }
  last_ = {};
  note(scramble(~place), Kind::place, threads);
  if (place != 0 && frequencies_.at(LocationId{static_cast<std::uint32_t>(place)}) < rare_passes_)
    send(place, Kind::rare_place, threads);
}

void FeatureWatcher::note_choice(ThreadIndex thread, const Threads& threads) {
  last_ = threads.pending(thread);
  if (stretches_.size() > kMostStretches) return;
  if (!stretches_.empty() && stretches_.back().thread == thread) return;
  if (!stretches_.empty())
    stretches_.back().until =
        static_cast<std::uint32_t>(threads.steps_of(stretches_.back().thread));
  stretches_.push_back({thread});
}

void FeatureWatcher::send(std::uint64_t feature, Kind kind, const Threads& threads) {
  if (stretches_.empty() || stretches_.size() > kMostStretches ||
      sent_.entries().size() == kMostFeaturesOfARun || !sent_.insert(feature))
    return;
  for (; stretches_sent_ + 1 < stretches_.size(); ++stretches_sent_)
    sink_.write(feedback::Ran{stretches_[stretches_sent_]});
  sink_.write(feedback::Reached{
      static_cast<std::uint32_t>(feature),
      {threads.running(), static_cast<std::uint32_t>(threads.steps_of(threads.running()))},
      kind});
}

}  // namespace stressmin
