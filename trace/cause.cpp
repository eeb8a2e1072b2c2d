#include "trace/cause.hpp"

#include <algorithm>

#include "trace/event_identity.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

CallStack copy_of_stack(const Run& run, CallStackIndex index) {
  return index == kNone ? CallStack() : run.call_stacks[index];
}

std::string name_at(const Run& run, std::uint64_t address, std::size_t event) {
  const ObjectName* object = object_at(run, address, event);
  return object != nullptr ? object->name : in_hexadecimal(address);
}

}  // namespace

CriticalStep step_at(const Run& run, std::uint32_t event) {
  const Event& found = run.events[event];
  return {.event = event,
          .thread = found.thread,
          .kind = found.kind,
          .address = found.address,
          .object = object_of(run, event),
          .call_stack = copy_of_stack(run, found.call_stack)};
}

CriticalStep unreached_step(const Run& failing, const Run& passing, std::uint32_t event) {
  CriticalStep step = step_at(passing, event);
  step.event = kNone;
  step.thread = index_of(failing, passing.threads[step.thread].key);
  const ObjectName* object = object_at(passing, step.address, event);
  if (!has_object(step.kind) || object == nullptr || object->origin == kNone) return step;

  // Each run numbers its own heap blocks, so a label of the passing run may mean another block
  // here.
  if (const ObjectName* own = object_at(failing, step.address, failing.events.size())) {
    step.object = own->name;
  } else if (std::ranges::count(failing.origins, passing.origins[object->origin]) == 0) {
    step.object = without_instance(object->name);
  }
  return step;
}

CriticalStep step_of(const Run& run, const Waiter& waiter) {
  return {.thread = waiter.thread,
          .kind = waiter.operation,
          .address = waiter.address,
          .object = name_at(run, waiter.address, run.events.size()),
          .call_stack = copy_of_stack(run, waiter.call_stack)};
}

std::vector<const CriticalStep*> steps_of(const Cause& cause) {
  std::vector<const CriticalStep*> steps;
  for (const CriticalOrdering& ordering : cause.orderings) {
    for (const CriticalStep& step : ordering.steps) steps.push_back(&step);
  }
  if (cause.mistake) {
    for (const CriticalStep& step : cause.mistake->steps) steps.push_back(&step);
  }
  return steps;
}

void find_twins(Cause& cause, const Run& failing) {
  const Run& passing = cause.passing;
  const std::vector<std::uint32_t> twins = twins_of(failing, passing);
  const auto find = [&](std::vector<CriticalStep>& steps) {
    std::uint32_t since = 0;
    for (CriticalStep& step : steps) {
      if (step.is_reached()) {
        step.twin = twins[step.event];
        if (since == 0 && step.twin != kNone) since = step.twin;
      } else if (step.twin == kNone) {
        const auto twin =
            std::find_if(passing.events.begin() + since, passing.events.end(), [&](const Event& e) {
              return e.kind == step.kind && stack_hash_of(passing, e) == step.call_stack.stack_hash;
            });
        if (twin != passing.events.end())
          step.twin = static_cast<std::uint32_t>(twin - passing.events.begin());
      }
    }
  };
  for (CriticalOrdering& ordering : cause.orderings) find(ordering.steps);
  if (cause.mistake) find(cause.mistake->steps);
}

}  // namespace stressmin
