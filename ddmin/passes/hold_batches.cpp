#include "ddmin/passes/hold_batches.hpp"

#include <algorithm>
#include <bit>

#include "ddmin/budget.hpp"
#include "trace/event_identity.hpp"

namespace stressmin {
namespace {

/// A batch has as many runs as this much work buys.
constexpr std::uint64_t kWorkOfATry = 250'000;

/// The span of a short run is this, doubled up to so many times.
constexpr std::uint32_t kShortestSpan = 64;
constexpr std::uint32_t kDoublingsOfASpan = 7;

/// A thread is taken to come to one place at most once in so many steps.
constexpr std::uint64_t kStepsOfALap = 32;

std::uint32_t narrowed(std::uint64_t number) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(number, UINT32_MAX / 2));
}

/// Small numbers are as likely as large ones.
std::uint64_t up_to(std::uint64_t most, Random& random) {
  return random.bits() %
         (1 + std::min(most, (std::uint64_t{1} << random.below(std::bit_width(most) + 1)) - 1));
}

}  // namespace

bool fails_early(const Reducer& reducer) {
  return 4 * reducer.complexity().events < 3 * reducer.steps_of_a_run();
}

HoldBatches::HoldBatches(Reducer& reducer)
    : reducer_(reducer),
      best_(reducer.best().failing),
      places_(reducer.suspects().places(
          reducer.testbed().executor,
          reducer.schedule_plan({strategy::Exact()},
                                16 * (best_.totals.events + budget::kSlack)))) {}

bool HoldBatches::may_fail_at_once() const {
  return fails_early(reducer_) || 8 * reducer_.suspects().steps_to_failure() < best_.totals.events;
}

HoldBatches::Priced HoldBatches::make(const Try& wanted) const {
  Random random(
      mix(mix(wanted.place, wanted.holds), 2 * wanted.number + (wanted.is_short ? 1 : 0)));
  Frame frame;
  Schedule schedule = wanted.kind == Try::Kind::chain    ? chain(wanted, frame, random)
                      : wanted.kind == Try::Kind::ending ? ending(wanted, frame, random)
                      : wanted.kind == Try::Kind::alone  ? alone(random)
                                                         : scattered(wanted, frame, random);
  const Complexity& best = reducer_.complexity();
  const std::uint64_t preemptions =
      wanted.holds + static_cast<std::uint64_t>(std::ranges::count(
                         frame.lead.choices, Choice::Kind::preemption, &Choice::kind));
  const std::uint64_t doubled = (best.events + budget::kSlack)
                                << std::min<std::uint64_t>(1 + wanted.number / 2, 16);
  std::uint64_t cut = preemptions >= best.preemptions
                          ? best.events / 2
                          : std::min(budget::longest_run(best, preemptions), doubled);
  // Even a lead of one step has the set-up in it.
  const std::uint64_t lead = frame.lead.steps = std::max<std::uint64_t>(frame.lead.steps, 1);
  if (wanted.is_short) cut = std::min(cut, lead + 2 * std::uint64_t{frame.span});
  schedule.lead = std::move(frame.lead);

  const std::uint64_t whole = reducer_.steps_of_a_run();
  const std::uint64_t end = std::min(cut, whole);
  std::uint64_t rest = end - std::min(end, lead);
  // A failure that comes soon after its holds needs no more of a long test than that.
  if (auto* hold = std::get_if<strategy::Hold>(&schedule.strategy);
      hold != nullptr && fails_early(reducer_) && wanted.number % 4 != 3) {
    hold->tail = narrowed(2 * reducer_.suspects().steps_to_failure() + budget::kSlack / 2);
    rest = std::min(rest, 4 * std::uint64_t{hold->tail});
  }
  const auto work_of = [&](std::uint64_t steps) {
    return steps * (1 + reducer_.work_of_a_run() / (whole + 1));
  };
  const bool is_plain = wanted.number == 0;
  const std::uint64_t shared = is_plain || work_of(lead) < 2 * kWorkOfABranch ||
                                       work_of(lead) < work_of(rest) || !reducer_.has_checkpoints()
                                   ? 0
                                   : work_of(lead) - kWorkOfABranch;
  const std::uint64_t each =
      work_of(lead + rest) - shared + 8 * RunCosts::overhead_of_a_start(true);
  const std::uint64_t runs =
      lead >= cut ? 0
      : is_plain  ? 1
                  : std::max<std::uint64_t>(std::max(kWorkOfATry, 2 * shared) / each, 1);
  Plan plan = reducer_.schedule_plan(std::move(schedule), cut);
  // The threads that have been removed may do what would otherwise take a preemption.
  if (best.calls == 0 && preemptions < best.preemptions && plan.schedule.lead.choices.empty() &&
      random.one_in(2))
    plan.scenario.removed_threads.clear();
  return {
      {.plan = std::move(plan), .seed = random.bits(), .first = is_plain ? 0U : 1U, .count = runs},
      std::max(runs == 0 ? 0 : runs * each + shared, kWorkOfATry)};
}

Schedule HoldBatches::chain(const Try& wanted, Frame& frame, Random& random) const {
  const LocationId at = wanted.place < places() ? places_[wanted.place].at : LocationId::none;
  const Visits visits = visits_of(at);
  frame = wanted.number == 0 ? Frame{{.steps = visits.first}} : draw_frame(wanted, visits, random);
  strategy::Hold hold{.points = {point_in(frame, at)}, .count = wanted.holds, .span = frame.span};
  for (const Suspects::Place& place : places_) hold.points.push_back(point_in(frame, place.at));
  return {std::move(hold)};
}

/// A rare failure often needs just those preemptions, at any time when the test is in a like state.
Schedule HoldBatches::ending(const Try& wanted, Frame& frame, Random& random) const {
  std::vector<Suspects::Stop> stops = reducer_.suspects().ending();
  const bool takes_the_last = random.one_in(2);
  while (stops.size() > wanted.holds)
    stops.erase(stops.begin() + (takes_the_last ? 0 : random.below(narrowed(stops.size()))));
  const auto [at, step] = stops.front();
  frame = draw_frame(wanted, visits_of(at), random);
  if (step < visits_of(at).last && random.one_in(4))
    frame.lead = {.steps = step - up_to(step, random)};
  strategy::Hold hold{.points = {point_in(frame, at)},
                      .count = wanted.holds,
                      .span = frame.span,
                      .is_in_order = true};
  for (std::size_t index = 1; index < stops.size(); ++index)
    hold.points.push_back(
        {stops[index].at,
         narrowed(2 + (stops[index].step - stops[index - 1].step) / kStepsOfALap)});
  return {std::move(hold)};
}

/// The other holds may serve only to bring the threads into an order.
Schedule HoldBatches::alone(Random& random) const {
  std::vector<Choice> preemptions = best_.choices;
  std::erase_if(preemptions,
                [](const Choice& each) { return each.kind != Choice::Kind::preemption; });
  const Choice choice = random.any_of(preemptions);
  const ThreadIndex thread = index_of(best_, choice.thread);
  const auto earlier = std::ranges::count_if(
      std::span(best_.events).first(std::min<std::size_t>(choice.step, best_.events.size())),
      [&](const Event& event) {
        return event.thread == thread && stack_hash_of(best_, event) == choice.stack_hash;
      });
  return {.strategy = strategy::Hold{{HoldPoint()}},
          .holds = {{{.thread = choice.thread,
                      .at = location_of(best_, choice.stack_hash),
                      .arrivals_to_skip = narrowed(static_cast<std::uint64_t>(earlier))},
                     {.absence = kLongSpan, .turn = 1}}}};
}

/// It takes the likeliest so many places, and of those all, a half, a quarter and so on.
Schedule HoldBatches::scattered(const Try& wanted, Frame& frame, Random& random) const {
  // A bold try takes few places and few holds. It succeeds less often, and gains far more.
  const bool is_bold = random.one_in(2);
  const std::size_t likeliest =
      1 + (is_bold ? random.below(2) * up_to(places() - 1, random)
                   : std::max(up_to(places() - 1, random), up_to(places() - 1, random)));
  const std::uint32_t odds = 1U << random.below(std::bit_width(likeliest));
  frame = draw_frame(wanted, places_.front().visits, random);
  frame.lead.choices.clear();
  if (!wanted.is_short && random.one_in(2)) frame.lead = {};
  std::uint64_t most = best_.totals.preemptions;
  // The harm may be done early, and need only some further tangle to show.
  if (random.one_in(3)) {
    most /= 2;
    frame.lead = beginning_of_best(up_to(most, random), random);
  }
  if (wanted.is_short) most = std::min<std::uint64_t>(most, frame.span);
  strategy::Scattered scattered{
      .count = narrowed(std::max(most >> random.below(std::bit_width(most | 2) / (is_bold ? 1 : 2)),
                                 kFewPreemptions + 2) -
                        1),
      .span = frame.span};
  for (const Suspects::Place& place : std::span(places_).first(likeliest)) {
    const bool is_last_chance = scattered.points.empty() && &place == &places_[likeliest - 1];
    if (is_last_chance || random.one_in(odds))
      scattered.points.push_back(point_in(frame, place.at));
  }
  return {std::move(scattered)};
}

/// The holds come from the start on, or after a serial beginning that ends before the first
/// arrival, before the last or in between, or after the first few preemptions of the best run.
HoldBatches::Frame HoldBatches::draw_frame(const Try& wanted, const Visits& visits,
                                           Random& random) const {
  Frame frame{
      .span = wanted.is_short ? kShortestSpan << random.below(kDoublingsOfASpan + 1) : kLongSpan,
      .is_short = wanted.is_short};
  const std::uint64_t before = up_to(
      std::min<std::uint64_t>(visits.first, wanted.is_short ? frame.span : kUnlimited), random);
  // The later a try, the likelier it is that the first arrivals have all had theirs.
  const auto anywhere = narrowed(wanted.is_short ? 1 : 1 + wanted.number / 2);
  switch (random.below(visits.count == 0 ? 2 : 5 + std::min(anywhere, 10U))) {
    case 0: break;
    case 1: {
      const std::uint64_t spare =
          best_.totals.preemptions -
          std::min<std::uint64_t>(best_.totals.preemptions, wanted.holds + 1);
      frame.lead = beginning_of_best(up_to(std::min(spare, 2 * kFewPreemptions), random), random);
      break;
    }
    case 2:
    case 3: frame.lead.steps = visits.first - before; break;
    case 4: frame.lead.steps = visits.last - up_to(visits.last - visits.first, random); break;
    default: frame.lead.steps = visits.first + random.bits() % (visits.last - visits.first + 1);
  }
  return frame;
}

Lead HoldBatches::beginning_of_best(std::uint64_t preemptions, Random& random) const {
  Lead lead;
  for (const Choice& choice : best_.choices) {
    if (choice.kind == Choice::Kind::preemption && preemptions-- == 0) {
      if (random.one_in(2)) lead.steps = choice.step;
      break;
    }
    lead.choices.push_back(choice);
    lead.steps = choice.step + 1;
  }
  return lead;
}

Visits HoldBatches::visits_of(LocationId at) const {
  const std::uint64_t steps = std::min(reducer_.steps_of_a_run(), 2 * best_.totals.events);
  if (at == LocationId::none) return {steps, 0, steps};
  const auto place = std::ranges::find(places_, at, &Suspects::Place::at);
  return place == places_.end() ? Visits() : place->visits;
}

/// Once others are held, a thread may come to a place more often than it does in a serial run.
HoldPoint HoldBatches::point_in(const Frame& frame, LocationId at) const {
  const Visits visits = visits_of(at);
  const std::uint64_t stretch = visits.last - visits.first + 1;
  const std::uint64_t left =
      std::min({stretch, visits.last - std::min(visits.last, frame.lead.steps),
                frame.is_short ? frame.span : kUnlimited});
  const std::uint64_t least = visits.count == 0 ? frame.span / kStepsOfALap : 2;
  return {at, narrowed(least + visits.count * left / stretch)};
}

}  // namespace stressmin
