#include "trace/run.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <tuple>
#include <utility>

#include "trace/generated.hpp"

namespace stressmin {
namespace {

template <class Table>
bool optional_index(std::uint64_t index, const Table& table) {
  return index == kNone || index < table.size();
}

bool is_consistent(const Run& run, const Event& event) {
  if (event.kind > kLastEventKind || event.thread >= run.threads.size() ||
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
    return waiter.thread < run.threads.size() && waiter.operation <= kLastEventKind &&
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

/// The innermost frame with a line, unless that has called into a watched binary.
const SourceLine* chief_frame(const Run& run, PlaceIndex place) {
  if (place == kNone || run.places[place].source.empty()) return nullptr;
  const std::vector<SourceLine>& frames = run.places[place].source;
  const auto found = std::ranges::find_if(frames, [](const SourceLine& source) {
    return !source.file.empty() || !source.instruction.empty();
  });
  return found == frames.end() ? &frames.front() : &*found;
}

}  // namespace

RunSize size_of(const Run& run) {
  return {.threads = run.threads.empty() ? 0 : run.threads.size() - 1,
          .calls = run.totals.calls,
          .preemptions = run.totals.preemptions,
          .events = run.totals.events};
}

Totals count_events(const Run& run) {
  Totals totals{.events = run.events.size(), .calls = run.calls.size()};
  ThreadIndex running = kMainThread;
  for (const Event& event : run.events) {
    totals.preemptions += (event.flags & kPreempts) != 0 ? 1 : 0;
    totals.switches += std::exchange(running, event.thread) != event.thread ? 1 : 0;
  }
  return totals;
}

std::uint64_t number_of(const Run& run, std::size_t event) {
  std::uint64_t number = event;
  for (const Gap& gap : run.gaps) number += gap.before <= event ? gap.events : 0;
  return number;
}

std::uint32_t event_numbered(const Run& run, std::uint64_t number) {
  for (const Gap& gap : run.gaps) {
    if (number < gap.before) break;
    if (number - gap.before < gap.events) return kNone;
    number -= gap.events;
  }
  return number < run.events.size() ? static_cast<std::uint32_t>(number) : kNone;
}

bool interrupts(const Run& run, std::size_t event) {
  if (event == 0 || std::ranges::binary_search(run.gaps, event, {}, &Gap::before)) return false;
  const Event& before = run.events[event - 1];
  return (run.events[event].flags & kPreempts) != 0 ||
         (before.kind == EventKind::yield && before.thread != run.events[event].thread);
}

std::uint64_t fingerprint_of(const Run& run) {
  if (!run.is_whole()) return mix(run.totals.digest, run.totals.events);
  std::uint64_t hash = 0;
  for (const Event& event : run.events) {
    hash = mix(hash, static_cast<std::uint64_t>(run.threads[event.thread].key));
    hash = mix(hash, static_cast<std::uint64_t>(call_tag_of(run, event)));
    hash = mix(hash, static_cast<std::uint64_t>(site_of(run, event)) << 8 |
                         static_cast<std::uint64_t>(event.kind));
  }
  return hash;
}

ThreadIndex index_of(const Run& run, ThreadKey key) {
  const auto found = std::ranges::find(run.threads, key, &ThreadRecord::key);
  return found == run.threads.end() ? kNone : static_cast<ThreadIndex>(found - run.threads.begin());
}

Site site_of(const Run& run, const Event& event) {
  return event.place == kNone ? Site::any : run.places[event.place].site;
}

CallTag call_tag_of(const Run& run, const Event& event) {
  return event.call == kNone ? CallTag::outside : tag_of(run.calls[event.call].id);
}

std::string_view method_of(const Run& run, CallIndex call) {
  std::string_view text = run.calls[call].text;
  const bool is_generated = run.calls[call].team == generated::kTeam;
  if (is_generated && (text.starts_with("a.") || text.starts_with("b."))) text.remove_prefix(2);
  return text.substr(0, text.find('('));
}

std::vector<std::uint32_t> twins_of(const Run& a, const Run& b) {
  using Indices = std::vector<std::uint32_t>;
  using Identity = std::tuple<ThreadKey, CallTag, Site, EventKind>;
  const auto identity = [](const Run& run, const Event& event) {
    return Identity{run.threads[event.thread].key, call_tag_of(run, event), site_of(run, event),
                    event.kind};
  };
  std::map<Identity, Indices> in_b;
  for (auto i = static_cast<std::uint32_t>(b.events.size()); i-- > 0;) {
    in_b[identity(b, b.events[i])].push_back(i);
  }
  Indices twins;
  for (const Event& event : a.events) {
    Indices& left = in_b[identity(a, event)];
    twins.push_back(left.empty() ? kNone : left.back());
    if (!left.empty()) left.pop_back();
  }
  return twins;
}

std::string location_of(const Run& run, const SourceLine& source) {
  if (!source.file.empty()) {
    return std::string(file_name(source.file)) + ':' + std::to_string(source.line);
  }
  return offset_in(run.modules[source.code.module], source.code.offset);
}

std::string offset_in(const Module& module, std::uint64_t offset) {
  return std::string(file_name(module.path)).append("+").append(in_hexadecimal(offset));
}

std::string in_hexadecimal(std::uint64_t number) {
  std::array<char, 16> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), number, 16).ptr;
  return std::string("0x").append(digits.begin(), end);
}

std::string location_of(const Run& run, PlaceIndex place) {
  const SourceLine* source = chief_frame(run, place);
  return source == nullptr ? "" : location_of(run, *source);
}

std::string_view instruction_of(const Run& run, PlaceIndex place) {
  const SourceLine* source = chief_frame(run, place);
  return source == nullptr ? std::string_view() : source->instruction;
}

std::string describe(const Run& run, const SourceLine& source) {
  std::string text = location_of(run, source);
  if (!source.function.empty()) text.append(" in ").append(source.function);
  if (!source.instruction.empty()) text.append(": ").append(source.instruction);
  return text;
}

const ObjectName* object_at(const Run& run, std::uint64_t address, std::size_t event) {
  auto after = std::ranges::partition_point(run.objects, [&](const ObjectName& object) {
    return object.address < address || (object.address == address && object.since <= event);
  });
  if (after != run.objects.begin() && std::prev(after)->address == address) return &*--after;
  // What was touched only outside the windows has been named at the end of the run.
  const bool is_named_later = after != run.objects.end() && after->address == address &&
                              !run.is_whole() && after->since == run.events.size();
  return is_named_later ? &*after : nullptr;
}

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
    return party.thread < run.threads.size() && party.kind <= kLastEventKind &&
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

std::string describe_wait(const Run& run, const Waiter& waiter) {
  if (waiter.spinning) {
    return run.failure && run.failure->is_presumed ? "spins with no end in sight"
                                                   : "spins for ever";
  }
  if (waiter.operation == EventKind::poll) return "waits for a descriptor";
  if (waiter.operation == EventKind::wake) return "sleeps for ever";
  const std::string holder = waiter.holder == kNone           ? ""
                             : waiter.holder == waiter.thread ? "itself"
                                                              : thread_name(waiter.holder);
  if (waiter.operation == EventKind::join) return "waits to join " + holder;
  const ObjectName* object = object_at(run, waiter.address, run.events.size());
  return std::string(waiter.operation == EventKind::wait ? "waits on " : "waits for ")
      .append(object == nullptr ? "an unnamed object" : object->name)
      .append(holder.empty() ? "" : ", held by ")
      .append(holder);
}

std::string thread_name(ThreadIndex thread) {
  return thread == kMainThread ? "the main thread" : "thread " + std::to_string(thread);
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace stressmin
