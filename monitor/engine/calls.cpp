#include "monitor/engine/calls.hpp"

#include <algorithm>

#include "monitor/engine/leaf.hpp"

namespace stressmin {
namespace {

PickId next_draw(Thread& self) {
  self.loop.took_input = true;
  CallState& call = self.call;
  const bool inside = call.depth != 0;
  return {inside ? call.id : CallId{self.key, call.next_iteration}, inside, call.draws++};
}

std::uint64_t seeded_bits(const PickId& id) {
  const std::uint64_t position =
      std::uint64_t{id.call.iteration} << 32 | id.draw << 1 | (id.inside_call ? 1 : 0);
  return mix(engine->plan().scenario.seed ^ static_cast<std::uint64_t>(id.call.thread), position);
}

std::uint32_t record(Pick pick) {
  if (EventRecorder* recorder = engine->recorder()) recorder->add_pick(pick);
  return pick.value;
}

}  // namespace

[[gnu::flatten]] void begin_call(Thread& self, const Call& call, Caller caller,
                                 bool is_always_listed) {
  engine->end_set_up();
  self.call.tag = tag_of(call.id);
  const bool is_leaf = leaf::take_call_edge(EventKind::call_begin, caller);
  if (is_leaf) {
    self.call.number = ++engine->state_for_a_leaf().totals.calls;
  } else {
    engine->step(self, EventKind::call_begin, nullptr, caller);
  }
  self.call.id = call.id;
  self.call.depth = 1;
  self.call.is_stress_body = call.role != kNone;
  self.call.draws = 0;
  self.call.picks = 0;
  if (EventRecorder* recorder = engine->recorder()) {
    recorder->event().call = self.call.index =
        recorder->is_on() || is_always_listed ? recorder->add_call(call) : kNone;
  }
  if (is_leaf) return;
  engine->emit(self);
  engine->start_countdown(self);
}

[[gnu::flatten]] void end_call(Thread& self, Caller caller) {
  if (!leaf::take_call_edge(EventKind::call_end, caller)) {
    engine->step(self, EventKind::call_end, nullptr, caller);
    engine->emit(self);
    engine->start_countdown(self);
  }
  self.call = {.next_iteration = self.call.next_iteration};
}

[[gnu::flatten]] std::uint32_t draw_pick(Thread& self, std::uint32_t bound) {
  engine->end_set_up();
  const Plan& plan = engine->plan();
  const PickId id = next_draw(self);
  const Pick* listed = plan.scenario.picks.empty() ? nullptr : plan.scenario.pick_for(PickId(id));
  const std::uint64_t bits = seeded_bits(id);
  std::uint32_t value = 0;
  if (listed != nullptr) {
    value = std::min(listed->value, bound - 1);
  } else if (self.call.has_own_seed) {
    value = scale(mix(static_cast<std::uint64_t>(id.call.thread), id.draw), bound);
  } else {
    value = engine->choose_pick(scale(bits, bound), bound);
  }
  // Half of the picks mutate. Half of those take a small value, so that keys meet in a wide range.
  if (plan.mutates_picks && bits % 2 == 0) {
    value = scale(bits, bits % 4 == 0 ? bound : std::min(bound, 3U));
  }
  self.call.picks = self.call.picks * kGoldenRatio + value + 1;
  return record({id, value, bound});
}

std::uint32_t draw_recorded(Thread& self, std::uint32_t fresh) {
  const PickId id = next_draw(self);
  const Pick* listed = engine->set_up().listed_rand(id);
  return record({id, listed != nullptr && listed->bound == 0 ? listed->value : fresh, 0});
}

std::uint64_t draw_entropy(Thread& self) {
  return seeded_bits(next_draw(self)) ^ scramble(engine->plan().environment_seed);
}

}  // namespace stressmin
