#pragma once

// How the types that both the trace file and the worker protocol use are laid out by Cereal. This
// header is heavy: include it only where something is encoded.

#include <cereal/archives/portable_binary.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

#include "trace/limits.hpp"
#include "trace/scenario.hpp"
#include "trace/watch.hpp"

namespace stressmin {

void serialize(auto& archive, CallId& v) { archive(v.thread, v.iteration); }
void serialize(auto& archive, PickId& v) { archive(v.call, v.inside_call, v.draw); }
void serialize(auto& archive, Pick& v) { archive(v.id, v.value, v.bound); }
void serialize(auto& archive, CallRange& v) { archive(v.thread, v.begin, v.end); }
void serialize(auto& archive, Script& v) { archive(v.thread, v.prefix, v.calls); }
void serialize(auto& archive, Parameter& v) { archive(v.name, v.value); }
void serialize(auto& archive, DeclaredFunction& v) { archive(v.name, v.role, v.argument); }
void serialize(auto& archive, Watch& v) { archive(v.memory, v.libraries, v.functions); }
void serialize(auto& archive, CallSite& v) { archive(v.module, v.offset); }
void serialize(auto& archive, CallSites& v) { archive(v.sites, v.depth); }
void serialize(auto& archive, Mutant& v) {
  archive(v.mutation, v.file, v.line, v.function, v.calls, v.locks);
}
void serialize(auto& archive, Poll& v) { archive(v.stack_hash, v.instruction, v.lap, v.kind); }
void serialize(auto& archive, Pacing& v) { archive(v.starvation_limit, v.pace, v.waits); }
void serialize(auto& archive, Interruption& v) { archive(v.taken_over_at, v.resumed_at); }
void serialize(auto& archive, Stall& v) { archive(v.length, v.thread, v.step); }
void serialize(auto& archive, Mention& v) { archive(v.what, v.thread, v.call_stack); }

void serialize(auto& archive, ThreadRecord& v) {
  archive(v.key, v.parent, v.spawn_number, v.team, v.role);
}

void serialize(auto& archive, NondeterminismOptions& v) {
  archive(v.spurious_wakeups, v.spurious_cas_failures, v.early_timeouts);
}

void serialize(auto& archive, PassRule& v) {
  archive(v.ends_at_printed_checks, v.expected_checks, v.will_fail, v.skip_status, v.pass_patterns,
          v.fail_patterns, v.skip_patterns);
}

void serialize(auto& archive, Limits& v) {
  archive(v.events, v.standstill, v.watchdog, v.watchdog_fails_test);
}

void serialize(auto& archive, Waiter& v) {
  archive(v.thread, v.operation, v.address, v.call_stack, v.holder, v.spinning, v.location);
}

void serialize(auto& archive, Answer& v) { archive(v.call, v.kind, v.text); }

void serialize(auto& archive, LinearizabilityViolation& v) {
  archive(v.answers, v.culprit, v.method, v.orders, v.has_more_orders, v.is_of_model);
}

void serialize(auto& archive, Failure& v) {
  archive(v.kind, v.variety, v.message, v.location, v.thread, v.call_stack, v.waiters, v.mentions,
          v.violation);
}

}  // namespace stressmin
