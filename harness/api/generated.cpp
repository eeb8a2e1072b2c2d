// What stressmin::linearizable does in a run: it makes the calls that the scenario lists, and
// writes down what came of each. The checking comes after the run. With no calls listed, it only
// tells the driver of its methods.

#include <cxxabi.h>

#include <algorithm>
#include <cstring>
#include <ostream>
#include <stressmin/stressmin.hpp>

#include "harness/api/macros.hpp"
#include "harness/api/results.hpp"
#include "harness/api/run_setup.hpp"
#include "monitor/engine/calls.hpp"
#include "monitor/engine/engine.hpp"
#include "monitor/engine/lifecycle.hpp"
#include "monitor/engine/run_local.hpp"
#include "trace/generated.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

using detail::ErasedMethod;

/// This is far more than a step, and far less than any timeout.
constexpr std::chrono::microseconds kTimePerChance{10};

/// The state of the run's generated test.
struct TestState {
  std::span<const ErasedMethod> methods;
  std::array<void*, 2> objects{};
  std::uint32_t objects_made = 0;
  bool takes_objects = false;
  CallState outer;  // of the main thread
  /// This has, for each method, the thread that its group has gone to.
  std::array<ThreadIndex, History::kMostMethods> owners{};
};

constinit RunLocal<TestState> test_state;

/// A call in progress.
struct Invoking {
  const ErasedMethod& method;
  const void* object;
  HistoryCall& entry;
  bool is_generated;
  bool is_quiet = false;
};

[[gnu::tls_model("initial-exec")]] thread_local constinit Invoking* invoking = nullptr;

const char* name_of(const void* object) { return object == test_state->objects[0] ? "a" : "b"; }

/// The first method of the group stands for it.
std::size_t group_of(std::span<const ErasedMethod> methods, const ErasedMethod& method) {
  return static_cast<std::size_t>(std::ranges::find_if(methods,
                                                       [&](const ErasedMethod& other) {
                                                         return other.group != nullptr &&
                                                                std::strcmp(other.group,
                                                                            method.group) == 0;
                                                       }) -
                                  methods.begin());
}

void describe_methods(std::span<const ErasedMethod> methods, const detail::Comparer& comparer) {
  using generated::Comparison;
  const Comparison comparison = comparer.describe != nullptr ? Comparison::function
                                : comparer.equal != nullptr  ? Comparison::equality
                                                             : Comparison::none;
  for (std::uint32_t index = 0; index < methods.size(); ++index) {
    const ErasedMethod& method = methods[index];
    const generated::Traits traits{
        method.takes_object, method.takes_arguments, method.has_result, method.is_const,
        method.group == nullptr ? 0 : 1 + static_cast<std::uint32_t>(group_of(methods, method))};
    run_setup.sink->write(feedback::Method{index, traits, comparison});
  }
}

/// Drawing the arguments is the test's own bookkeeping.
void set_quiet(Invoking& call, bool quiet) {
  if (std::exchange(call.is_quiet, quiet) != quiet)
    quiet ? stressmin_quiet_begin() : stressmin_quiet_end();
}

void invoke(Invoking call, void* object, void* other) {
  Invoking* outer = std::exchange(invoking, &call);
  set_quiet(call, true);
  try {
    call.method.invoke(call.method.method, object, other);
  } catch (...) {
    if (abi::__cxa_current_exception_type() == nullptr) {
      reject_argument(std::string("the method ") + call.method.name.text +
                      " ends its own thread, so it has no result that could be judged; leave it "
                      "out of the linearizable");
    }
    write_exception(call.entry);
    const InterpositionOff interposition_off;
    call.entry.is_allowed = call.method.is_allowed != nullptr && call.method.is_allowed();
  }
  set_quiet(call, false);
  invoking = outer;
}

/// The minimizer may move a call to where it must not be, and then the test shows nothing.
void keep_to_one_thread(const ErasedMethod& method, ThreadIndex thread) {
  ThreadIndex& owner = test_state->owners[group_of(test_state->methods, method)];
  if (owner == kMainThread) owner = thread;
  if (owner == thread) return;
  run_setup.history->size = 0;
  engine->endings().pass();
}

void make_call(Thread& self, CallId id, Phase phase, Caller caller) {
  History& history = *run_setup.history;
  const Plan& plan = engine->plan();
  const auto* ordered = plan.schedule.as<strategy::Ordered>();
  if (ordered != nullptr && std::ranges::count(ordered->calls, tag_of(id)) == 0) return;
  // The description of a violation refers to all calls, so they are listed outside the kept spans
  // too.
  begin_call(self,
             {.id = id, .thread = self.index, .team = generated::kTeam, .role = 0, .phase = phase},
             caller, true);
  self.call.has_own_seed = true;
  self.call.is_stress_body = false;  // so a STRESS_CALL in the method only labels
  engine->let_pass(plan.environment_seed * kTimePerChance);
  if (history.size == History::kMostCalls) reject_argument("a generated test has too many calls");
  const std::uint32_t method =
      draw_pick(self, static_cast<std::uint32_t>(test_state->methods.size()));
  const std::uint32_t object = draw_pick(self, test_state->objects_made);
  if (test_state->methods[method].group != nullptr && phase == Phase::concurrent)
    keep_to_one_thread(test_state->methods[method], self.index);
  HistoryCall& entry = history.entries[history.size++] = {
      {++history.clock}, tag_of(id), self.call.index, self.index, method, phase};
  invoke({test_state->methods[method], test_state->objects[object], entry, true},
         test_state->objects[object], test_state->objects[1 - object]);
  end_call(self, {});
  entry.ended = ++history.clock;
}

void follow(Thread& self, const Script* script, Phase phase, Caller caller) {
  if (script == nullptr) return;
  for (const CallId id : script->calls) make_call(self, id, phase, caller);
}

void* run_thread(void* script) {
  follow(*this_thread, static_cast<const Script*>(script), Phase::concurrent, {});
  return nullptr;
}

void run_threads(Thread& self, Caller caller) {
  const std::uint32_t spawned = self.spawned;
  std::array<pthread_t, generated::kMostThreads> handles{};
  for (std::uint32_t i = 0; i < handles.size(); ++i) {
    const Script* script = engine->plan().scenario.script_for(generated::thread_key(i), false);
    if (script == nullptr || script->calls.empty()) continue;
    self.spawned = generated::kFirstSpawnNumber + i;
    handles[i] = lifecycle::spawn(self,
                                  {.routine = run_thread,
                                   .argument = const_cast<Script*>(script),
                                   .team = generated::kTeam,
                                   .role = 0},
                                  caller);
  }
  self.spawned = spawned;
  for (const pthread_t handle : handles) {
    if (handle != 0) lifecycle::join(self, handle, caller);
  }
}

/// Only a probe of the prefix pool, which has no threads, is asked for its state.
void take_state(const detail::Comparer& comparer) {
  if (engine->plan().scenario.script_for(generated::thread_key(0), false) != nullptr) return;
  const detail::QuietScope quiet;
  if (comparer.describe != nullptr) comparer.describe(comparer.option, test_state->objects[0]);
  if (comparer.equal != nullptr && test_state->objects[1] != nullptr) {
    run_setup.history->state =
        comparer.equal(test_state->objects[0], test_state->objects[1]) ? 1 : 0;
  }
}

void add_picks_to_setting(const Thread& self) {
  run_setup.history->initial_picks = mix(run_setup.history->initial_picks, self.call.picks);
}

}  // namespace

void block() {
  if (this_thread == nullptr) reject_argument("block is for the model of a linearizable");
  for (;;) {
    engine->sleep(*this_thread, EventKind::wake, nullptr, Caller::here(), nullptr);
    engine->emit(*this_thread);
  }
}

namespace detail {

bool open_generated_test(const ErasedMethod* methods, std::size_t count, const Comparer& comparer,
                         bool has_model) {
  if (this_thread == nullptr) {
    reject_argument(
        "linearizable needs stressmin to run it: put it in a STRESS_TEST, or use `stressmin run`");
  }
  engine->set_up().offer_checkpoint();
  engine->end_set_up();
  History& history = *run_setup.history;
  if (history.is_open || this_thread->index != kMainThread || this_thread->call.depth != 0) {
    reject_argument(
        "a test can have one linearizable, on its main thread and in no call; give each a test of "
        "its own");
  }
  if (count > History::kMostMethods) reject_argument("linearizable takes at most 256 methods");
  const Plan& plan = engine->plan();
  history.is_open = true;
  history.has_model = has_model;
  history.clock = 0;
  history.state = 0;
  history.initial_picks = engine->heap().reuses_at_once() ? 1 : 0;
  test_state->methods = {methods, count};

  test_state->takes_objects = std::ranges::any_of(test_state->methods, &ErasedMethod::takes_object);
  test_state->outer = this_thread->call;

  for (std::size_t i = 0; i < count; ++i) {
    copy_text(methods[i].name.text, history.methods[i].name);
    copy_text(file_name(methods[i].name.file), history.methods[i].file);
    history.methods[i].line = methods[i].name.line;
  }
  if (run_setup.sink != nullptr && generated::objects_of(plan.scenario) == nullptr)
    describe_methods(test_state->methods, comparer);
  // A result that is made of an address must show up as one that varies.
  if (plan.environment_seed != 0)
    engine->heap().allocate(plan.environment_seed * Heap::kAlignment, Heap::kAlignment, false, {});
  return has_model && plan.schedule.as<strategy::Ordered>() != nullptr;
}

bool needs_two_objects() {
  const Script* objects = generated::objects_of(engine->plan().scenario);
  return test_state->takes_objects || (objects != nullptr && objects->calls.size() > 1);
}

void begin_object() {
  const Script* objects = generated::objects_of(engine->plan().scenario);
  const std::uint32_t index = test_state->objects_made++;
  const bool is_listed = objects != nullptr && index < objects->calls.size();
  add_picks_to_setting(*this_thread);
  // No call, but it draws its picks as if it were one.
  this_thread->call = {.id = is_listed ? objects->calls[index] : CallId{generated::kTeam, index},
                       .depth = 1,
                       .has_own_seed = true};
}

void run_generated_test(const ErasedMethod* methods, const Comparer& comparer, void* a, void* b) {
  Thread& self = *this_thread;
  const Scenario& scenario = engine->plan().scenario;
  const Caller caller = Caller::here();
  add_picks_to_setting(self);
  self.call = test_state->outer;
  test_state->methods = {methods, test_state->methods.size()};
  test_state->objects = {a, b};
  engine->endings().expect_blocking(engine->plan().schedule.as<strategy::Ordered>() == nullptr);
  follow(self, scenario.script_for(generated::kTeam, true), Phase::prefix, caller);
  take_state(comparer);
  run_threads(self, caller);
  follow(self, generated::observers_of(scenario), Phase::observing, caller);
  engine->endings().expect_blocking(false);
  self.call = test_state->outer;
}

void enter_method(const Shown* arguments, std::size_t count) {
  Invoking& call = *invoking;
  set_quiet(call, false);
  if (!call.is_generated) return;
  call.entry.picks = this_thread->call.picks;
  EventRecorder* recorder = engine->recorder();
  if (recorder == nullptr) return;
  const std::string object =
      test_state->objects[1] == nullptr ? "" : std::string(name_of(call.object)) + '.';
  recorder->event_sink().on_call_text(
      call.entry.call, object + text_of_call(call.method.name.text, {arguments, count}));
}

void leave_method(const Shown* results, std::size_t count) {
  write_results(invoking->entry, {results, count});
}

void show_other_object(detail::Text& out, const void* object) { out << name_of(object); }

void note_state(const Shown& state) {
  HistoryCall entry;
  write_results(entry, {&state, 1});
  run_setup.history->state = entry.digest;
}

void invoke_for_result(const ErasedMethod& method, void* object, void* other, Result& result) {
  HistoryCall entry;
  invoke({method, object, entry, false}, object, other);
  const std::string_view text = entry.result.data();
  copy_text(entry.threw ? without_message(text) : text, result.text);
}

unsigned long long pick_up_to(unsigned long long largest) {
  constexpr int kDigit = 1 << 30;
  if (largest < kDigit) return static_cast<unsigned long long>(pick(static_cast<int>(largest) + 1));
  unsigned long long value = 0;
  for (unsigned long long left = largest; left != 0; left /= kDigit)
    value = value * kDigit + static_cast<unsigned long long>(pick(kDigit));
  return largest == ~0ULL ? value : value % (largest + 1);
}

void check_range(bool is_in_order) {
  if (!is_in_order) reject_argument("range(a, b) needs an a that is no greater than b");
}

}  // namespace detail
}  // namespace stressmin
