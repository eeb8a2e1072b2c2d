#include "explain/cause/trials.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

namespace stressmin {
namespace {

constexpr std::size_t kMostHoldPoints = 16;

/// A hold is put or moved up to so many steps from a step of the cause or a preemption.
constexpr std::uint32_t kStepsAroundAnEdge = 32;

/// The first round has so many runs of each kind. Unless runs are long, they double up to so many
/// times.
constexpr std::uint64_t kNeighbours = 12;
constexpr std::uint64_t kHeldRuns = 4;
constexpr std::uint64_t kSampledRuns = 3;
constexpr std::uint64_t kDoublings = 3;

/// Small numbers are as likely as large ones.
std::uint64_t up_to(std::uint64_t most, Random& random) {
  return random.bits() %
         (1 + std::min(most, (std::uint64_t{1} << random.below(std::bit_width(most) + 1)) - 1));
}

/// Returns the places where the run leaves a thread, and then those around the steps.
std::vector<HoldPoint> hold_points_of(const Run& run, std::span<const CriticalStep> steps) {
  std::vector<std::uint32_t> arrivals(run.call_stacks.size());
  for (const Event& event : run.events) {
    if (event.call_stack != kNone) ++arrivals[event.call_stack];
  }
  std::vector<HoldPoint> points;
  const auto add = [&](StackHash stack_hash) {
    const auto stack = std::ranges::find(run.call_stacks, stack_hash, &CallStack::stack_hash);
    if (stack == run.call_stacks.end() || points.size() == kMostHoldPoints) return;
    const LocationId place = location_of(*stack);
    if (place != LocationId::none && std::ranges::count(points, place, &HoldPoint::at) == 0)
      points.push_back(
          {place,
           std::max(arrivals[static_cast<std::size_t>(stack - run.call_stacks.begin())], 1U)});
  };
  for (const Choice& choice : run.choices) {
    if (choice.kind == Choice::Kind::preemption && points.size() < kMostHoldPoints / 4)
      add(choice.stack_hash);
  }
  for (const CriticalStep& step : steps) add(step.call_stack.stack_hash);
  // Inside a lock a thread keeps the others out, so the steps that take one matter most.
  for (std::uint32_t distance = 1; distance <= kStepsAroundAnEdge; ++distance) {
    for (const CriticalStep& step : steps) {
      for (const std::uint32_t index : {step.event - distance, step.event + distance}) {
        if (!step.is_reached() || index >= run.events.size()) continue;
        const Event& event = run.events[index];
        if (event.thread == step.thread && is_synchronization(event.kind) &&
            event.kind != EventKind::unlock)
          add(stack_hash_of(run, event));
      }
    }
  }
  if (points.empty()) points.push_back({LocationId::none, kLongSpan});
  return points;
}

}  // namespace

Trials::Trials(const Plan& plan, const Run& failing, std::span<const CriticalStep> steps)
    : plan_(plan),
      failing_(failing),
      first_step_(failing.totals.events),
      points_(hold_points_of(failing, steps)) {
  for (const CriticalStep& step : steps) {
    if (step.is_reached()) first_step_ = std::min(first_step_, number_of(failing, step.event));
  }
  for (const Choice& choice : failing.choices) {
    if (choice.kind == Choice::Kind::weak) weak_places_.push_back(choice.stack_hash);
  }
}

/// Moves one preemption a little, or holds one more thread for a while, or does both.
Schedule Trials::neighbour(Random& random) const {
  std::vector<Choice> choices = failing_.choices;
  std::vector<Choice*> preemptions;
  for (Choice& choice : choices) {
    if (choice.kind == Choice::Kind::preemption) preemptions.push_back(&choice);
  }
  const bool moves = !preemptions.empty() && random.one_in(2);
  if (moves) {
    std::uint64_t& position = random.any_of(preemptions)->position;
    const std::uint64_t distance = 1 + up_to(kStepsAroundAnEdge, random);
    position = random.one_in(2) ? position + distance : position - std::min(position, distance);
    std::ranges::stable_sort(choices, {}, &Choice::position);
  }
  Schedule schedule{strategy::Exact{std::move(choices)}};
  if (moves && random.one_in(2)) return schedule;
  const std::uint64_t since =
      first_step_ - std::min<std::uint64_t>(first_step_, kStepsAroundAnEdge);
  const std::uint64_t left = failing_.totals.events - since;
  const std::uint64_t step =
      since + (random.one_in(2) ? up_to(left, random) : random.bits() % (left + 1));
  schedule.holds = {
      {{.arrivals_to_skip = static_cast<std::uint32_t>(std::min<std::uint64_t>(step, UINT32_MAX))},
       {.absence = up_to(kLongSpan, random),
        .absence_while_others_block = up_to(kLongSpan, random),
        .turn = random.below(2)}}};
  return schedule;
}

std::vector<Batch> Trials::round(std::uint64_t number) const {
  Random random(number);
  const bool is_long = failing_.totals.events > kShortRun;
  const std::uint64_t times = is_long ? 1 : std::uint64_t{1} << std::min(number, kDoublings);
  std::vector<Batch> batches;
  const auto add = [&](Schedule schedule, std::uint64_t count) {
    Batch& batch = batches.emplace_back(Batch{.plan = plan_,
                                              .goal = Batch::Goal::problem,
                                              .seed = random.bits(),
                                              .first = 1,
                                              .count = count});
    batch.plan.schedule = std::move(schedule);
    batch.plan.schedule.hints.choices = static_cast<std::uint32_t>(failing_.events.size());
    batch.plan.schedule.hints.weak_places = weak_places_;
  };
  for (std::uint64_t run = 0; run < kNeighbours * times; ++run) add(neighbour(random), 1);

  const auto holds =
      static_cast<std::uint32_t>(std::clamp<std::uint64_t>(failing_.totals.preemptions, 1, 3));
  for (std::uint64_t batch = 0; batch < kHeldRuns; ++batch) {
    strategy::Hold hold{points_, holds};
    hold.points.insert(hold.points.begin(), points_[up_to(points_.size() - 1, random)]);
    add({std::move(hold)}, times);
  }
  constexpr std::array kSamplers = {Sampler::random, Sampler::pos, Sampler::pct};
  add({strategy::Sampled{kSamplers.at(number % kSamplers.size())}},
      is_long ? 1 : kSampledRuns * times);
  return batches;
}

}  // namespace stressmin
