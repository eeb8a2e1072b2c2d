#include "trace/consistency.hpp"

#include <algorithm>

namespace stressmin {
namespace {

template <class Table>
bool optional_index(std::uint64_t index, const Table& table) {
  return index == kNone || index < table.size();
}

bool is_consistent(const Run& run, const Event& event) {
  if (!is_valid(event.kind) || event.thread >= run.threads.size() ||
      !optional_index(event.call, run.calls) || !optional_index(event.place, run.places)) {
    return false;
  }
  switch (event.kind) {
    case EventKind::spawn:
    case EventKind::join:
    case EventKind::notify: return optional_index(event.value, run.threads);
    case EventKind::call_begin:
    case EventKind::call_end: return event.call != kNone;
    case EventKind::label_begin: return event.value < run.labels.size();
    default: return true;
  }
}

bool is_consistent(const Run& run, const Testimony& testimony) {
  const auto all_fit = [&](const std::vector<Answer>& answers) {
    return std::ranges::all_of(answers, [&](const Answer& answer) {
      return answer.call < run.calls.size() && answer.kind <= Answer::Kind::cut_short;
    });
  };
  return optional_index(testimony.culprit, run.calls) && all_fit(testimony.answers) &&
         std::ranges::all_of(testimony.orders, all_fit);
}

bool is_consistent(const Run& run, const Failure& failure) {
  const auto waiter_fits = [&](const Waiter& waiter) {
    return waiter.thread < run.threads.size() && is_valid(waiter.operation) &&
           optional_index(waiter.holder, run.threads) && optional_index(waiter.place, run.places);
  };
  const auto mention_fits = [&](const Mention& mention) {
    return optional_index(mention.thread, run.threads) && optional_index(mention.place, run.places);
  };
  return failure.kind <= kLastFailureKind && optional_index(failure.thread, run.threads) &&
         optional_index(failure.place, run.places) &&
         std::ranges::all_of(failure.waiters, waiter_fits) &&
         std::ranges::all_of(failure.mentions, mention_fits) &&
         (!failure.testimony || is_consistent(run, *failure.testimony));
}

}  // namespace

bool is_consistent(const Run& run) {
  const auto place_fits = [&](const Place& place) {
    const auto code_fits = [&](CodeAddress code) { return code.module < run.modules.size(); };
    return std::ranges::all_of(place.stack, code_fits) &&
           std::ranges::all_of(place.source, code_fits, &SourceLine::code);
  };
  const auto region_fits = [&](const Region& region) {
    return optional_index(region.thread, run.threads) && optional_index(region.place, run.places);
  };
  const auto thread_fits = [&](const ThreadRecord& thread) {
    return thread.parent == kNone || thread.parent < &thread - run.threads.data();
  };
  const auto party_fits = [&](const Hazard::Party& party) {
    return party.thread < run.threads.size() && is_valid(party.kind) &&
           optional_index(party.place, run.places);
  };
  const auto gap_fits = [&](const Gap& gap) { return gap.before <= run.events.size(); };
  const auto choice_fits = [](const Choice& choice) {
    return choice.kind <= Choice::Kind::spurious;
  };
  using std::ranges::all_of;
  return all_of(run.gaps, gap_fits) && std::ranges::is_sorted(run.gaps, {}, &Gap::before) &&
         all_of(run.choices, choice_fits) &&
         all_of(run.hazards,
                [&](const Hazard& hazard) { return all_of(hazard.parties, party_fits); }) &&
         all_of(run.threads, thread_fits) && all_of(run.places, place_fits) &&
         all_of(run.regions, region_fits) &&
         all_of(run.calls,
                [&](const Call& call) {
                  return call.thread < run.threads.size() && call.phase <= Phase::observing;
                }) &&
         all_of(run.events, [&](const Event& event) { return is_consistent(run, event); }) &&
         all_of(run.objects,
                [&](const ObjectName& name) { return optional_index(name.origin, run.origins); }) &&
         (!run.failure || is_consistent(run, *run.failure));
}

}  // namespace stressmin
