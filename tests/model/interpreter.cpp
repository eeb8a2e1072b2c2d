#include "tests/model/interpreter.hpp"

#include <algorithm>
#include <array>
#include <deque>

#include "monitor/engine/pipelines/arrival_counter.hpp"
#include "replay/dispatch/dispatcher.hpp"
#include "search/analysis/pipeline.hpp"
#include "search/schedulers/schedulers.hpp"

namespace stressmin::model {
namespace {

constexpr std::uint32_t kLineOfTheCheck = 99;

/// This is more than a real start costs, which keeps the searches of the tests short.
constexpr std::uint64_t kWorkOfAStart = 5000;

/// An instruction in the place where a thread has it.
struct Step {
  Instruction instruction;
  std::optional<Call> call;
};

struct ModelThread {
  std::deque<Step> steps;  // that are still to come
  Operation pending;
  std::uint64_t value = 0;  // of its register
  std::uint64_t steps_begun = 0;
  std::uint64_t left_at = 0;
  CallIndex call = kNone;
};

class Interpreter final : public Threads, public EventSink {
 public:
  Interpreter(const Test& test, const Plan& plan, FeedbackSink& sink)
      : test_(test), plan_(plan), scheduler_(make_scheduler(plan, sink)), pipeline_(sink, this) {}

  Outcome run() {
    analyses_ = pipeline_.begin_run(plan_);
    listener_ = scheduler_->listen_before(analyses_);
    dispatcher_.begin(*scheduler_, plan_.schedule.constraints);
    add_thread({}, main_steps());
    while (!finished(kMainThread) && !outcome_.run.failure) {
      if (steps() >= dispatcher_.terms().hands_on_at) dispatcher_.hand_on(*this);
      if (steps() >= plan_.limits.events) return end(Ending::cut);
      if (all_enabled().empty()) {
        fail_in_deadlock();
      } else if (const ThreadIndex next = decide(); next != kNone) {
        take_step(next);
      } else {
        return end(Ending::diverged);
      }
    }
    if (!outcome_.run.failure && !test_.check(state_)) {
      outcome_.run.failure = {.location = "model.cpp:99",
                              .thread = kMainThread,
                              .call_stack = call_stack_at(kLineOfTheCheck)};
    }
    return end(outcome_.run.failure ? Ending::failed : Ending::passed);
  }

  [[nodiscard]] std::uint32_t count() const override {
    return static_cast<std::uint32_t>(threads_.size());
  }
  [[nodiscard]] bool enabled(ThreadIndex thread) const override {
    return !finished(thread) && blocker(thread) == kNone;
  }
  [[nodiscard]] bool finished(ThreadIndex thread) const override {
    return threads_[thread].steps.empty();
  }
  [[nodiscard]] const Operation& pending(ThreadIndex thread) const override {
    return threads_[thread].pending;
  }
  [[nodiscard]] ThreadKey key_of(ThreadIndex thread) const override {
    return outcome_.run.threads[thread].key;
  }
  [[nodiscard]] ThreadIndex running() const override { return running_; }
  [[nodiscard]] std::uint64_t steps_of(ThreadIndex thread) const override {
    return threads_[thread].steps_begun;
  }
  [[nodiscard]] std::uint64_t steps() const override { return outcome_.run.events.size(); }
  [[nodiscard]] bool spinning(ThreadIndex /*thread*/) const override { return false; }
  [[nodiscard]] ThreadIndex blocker(ThreadIndex thread) const override {
    if (finished(thread)) return kNone;
    const Instruction& next = threads_[thread].steps.front().instruction;
    if (next.kind == EventKind::join) {
      const ThreadIndex target = index_of(outcome_.run, key_of_role(next.operand));
      return finished(target) ? kNone : target;
    }
    const auto holder = holders_.find(next.object);
    return next.kind == EventKind::lock && holder != holders_.end() ? holder->second : kNone;
  }
  [[nodiscard]] ThreadIndex other(std::uint64_t bits) const override {
    const std::vector<ThreadIndex> all = others();
    return all.empty() ? kNone : all[scale(bits, static_cast<std::uint32_t>(all.size()))];
  }
  [[nodiscard]] ThreadIndex next_in_line() const override {
    const std::vector<ThreadIndex> all = others();
    if (all.empty()) return kNone;
    return std::ranges::min(all, {}, [&](ThreadIndex thread) { return threads_[thread].left_at; });
  }
  [[nodiscard]] std::span<ThreadIndex> all_enabled() const override {
    enabled_ = others();
    if (enabled(running_)) enabled_.push_back(running_);
    return enabled_;
  }
  [[nodiscard]] std::uint64_t openings() const override { return steps(); }
  [[nodiscard]] bool has_deadline(ThreadIndex /*thread*/) const override { return false; }
  [[nodiscard]] std::chrono::nanoseconds time_left(ThreadIndex /*thread*/) const override {
    return {};
  }
  [[nodiscard]] ThreadIndex next_deadline() const override { return kNone; }

  void on_event(const Event& /*event*/) override {}
  void on_detector_report(const DetectorReport& report) override {
    outcome_.run.detector_reports.push_back(report);
  }

 private:
  static ThreadKey key_of_role(std::uint64_t role) {
    return child_of(ThreadKey::main, static_cast<std::uint32_t>(role));
  }

  [[nodiscard]] std::vector<ThreadIndex> others() const {
    std::vector<ThreadIndex> all;
    for (ThreadIndex thread = 0; thread < count(); ++thread) {
      if (thread != running_ && enabled(thread)) all.push_back(thread);
    }
    return all;
  }

  void add_calls(std::deque<Step>& steps, const std::vector<CallId>& ids, Phase phase) const {
    for (const CallId id : ids) {
      if (plan_.scenario.removes(id)) continue;
      std::uint32_t role = 0;
      while (key_of_role(role) != id.thread) ++role;
      const Call call{.id = id, .team = key_of_role(0), .role = role, .phase = phase};
      steps.push_back({{EventKind::call_begin}, call});
      for (const Instruction& each : test_.threads[role][id.iteration])
        steps.push_back({each, call});
      steps.push_back({{EventKind::call_end}, call});
    }
  }

  [[nodiscard]] std::deque<Step> main_steps() const {
    std::deque<Step> steps;
    if (const Script* prefix = plan_.scenario.script_for(key_of_role(0), true))
      add_calls(steps, prefix->calls, Phase::prefix);
    for (const EventKind kind : {EventKind::spawn, EventKind::join}) {
      for (std::uint32_t role = 0; role < test_.threads.size(); ++role) {
        if (!plan_.scenario.removes(key_of_role(role))) steps.push_back({{kind, 0, 0, role}});
      }
    }
    return steps;
  }

  void spawn(std::uint32_t role) {
    std::vector<CallId> own;
    own.reserve(test_.threads[role].size());
    for (std::uint32_t iteration = 0; iteration < test_.threads[role].size(); ++iteration)
      own.push_back({key_of_role(role), iteration});
    const Script* script = plan_.scenario.script_for(key_of_role(role), false);
    std::deque<Step> steps = {{{EventKind::start}}};
    add_calls(steps, script == nullptr ? own : script->calls, Phase::concurrent);
    steps.push_back({{EventKind::finish}});
    add_thread({key_of_role(role), kMainThread, role, key_of_role(0), role}, std::move(steps));
  }

  void add_thread(const ThreadRecord& record, std::deque<Step> own_steps) {
    dispatcher_.spawned(count(), record.key);
    arrivals_.add_thread(count());
    if (listener_ != nullptr) listener_->on_thread(count(), record.key);
    outcome_.run.threads.push_back(record);
    announce(threads_.emplace_back(ModelThread{.steps = std::move(own_steps), .left_at = steps()}));
  }

  static void announce(ModelThread& thread) {
    if (thread.steps.empty()) return;
    const auto& [next, call] = thread.steps.front();
    thread.pending = {next.object,
                      accesses_memory(next.kind) ? std::uint32_t{sizeof thread.value} : 0,
                      call ? tag_of(call->id) : CallTag::outside,
                      StackHash{next.line},
                      LocationId{4 * next.line},
                      next.kind,
                      next.order};
    thread.pending.instruction = page_offset_of(thread.pending.location_id);
    if (next.kind == EventKind::lock || next.kind == EventKind::join)
      thread.pending.awaits = kAwaitsObject;
  }

  ThreadIndex decide() {
    Point point{.thread = running_, .can_continue = enabled(running_)};
    arrivals_.note(running_, pending(running_), steps());
    const ThreadIndex next = dispatcher_.next(point, *this);
    if (next != kNone && next != default_choice(point, *this)) {
      outcome_.run.choices.push_back(
          {outcome_.run.threads[running_].key, steps_of(running_),
           static_cast<std::uint64_t>(outcome_.run.threads[next].key), pending(running_).stack_hash,
           point.can_continue ? Choice::Kind::preemption : Choice::Kind::successor, steps(),
           arrivals_.arrivals_of(running_, pending(running_))});
    }
    return next;
  }

  void take_step(ThreadIndex index) {
    if (!enabled(index)) throw std::logic_error("a scheduler has chosen a thread that cannot run");
    Run& run = outcome_.run;
    const bool preempts = index != running_ && enabled(running_);
    threads_[std::exchange(running_, index)].left_at = steps();
    ModelThread& thread = threads_[index];
    const auto [instruction, call] = thread.steps.front();
    if (instruction.kind == EventKind::call_begin) {
      thread.call = static_cast<CallIndex>(run.calls.size());
      run.calls.push_back(*call);
      run.calls.back().thread = index;
    }
    outcome_.calls_overlapped |= call && thread.call + 1 != run.calls.size();
    if (instruction.pick_bound != 0) draw_pick({call.value().id}, instruction.pick_bound);
    const std::uint8_t lag = choose_lag(instruction);
    const std::uint64_t value =
        lag == 0 ? execute(thread, instruction) : thread.value = older_[instruction.object];
    run.events.push_back({instruction.object, value, index, call ? thread.call : kNone,
                          call_stack_at(instruction.line), instruction.kind,
                          static_cast<std::uint8_t>(thread.pending.size),
                          preempts ? std::uint8_t{kPreempts} : std::uint8_t{0}});
    if (lag != 0) run.events.back().set(lag, instruction.order);
    analyze(thread.pending, run.events.back());
    ++thread.steps_begun;
    thread.steps.pop_front();
    announce(thread);
  }

  void draw_pick(const PickId& id, std::uint32_t bound) {
    Random random(mix(mix(plan_.scenario.seed, static_cast<std::uint64_t>(id.call.thread)),
                      id.call.iteration));
    const Pick* listed = plan_.scenario.pick_for(id);
    const bool is_fresh = listed == nullptr || (plan_.mutates_picks && random.one_in(2));
    outcome_.run.picks.push_back({id, is_fresh ? random.below(bound) : listed->value, bound});
    state_.picks += outcome_.run.picks.back().value;
  }

  std::uint8_t choose_lag(const Instruction& instruction) {
    static constexpr std::array<std::uint8_t, 2> kLags = {0, 1};
    if (plan_.scenario.memory == MemoryModel::sc || instruction.kind != EventKind::atomic_load ||
        instruction.order != MemoryOrder::relaxed || !older_.contains(instruction.object))
      return 0;
    const StackHash place{instruction.line};
    const std::uint8_t lag = kLags.at(
        dispatcher_.scheduler().choose({OpenChoice::Kind::weak, 2, {}, kLags, place}, *this));
    if (lag != 0) {
      outcome_.run.choices.push_back(
          {key_of(running_), steps_of(running_) + 1, lag, place, Choice::Kind::weak, steps()});
    }
    return lag;
  }

  /// Returns the value of the event.
  std::uint64_t execute(ModelThread& thread, const Instruction& instruction) {
    std::uint64_t& word = state_.memory[instruction.object];
    if (accesses_memory(instruction.kind) && !only_reads(instruction.kind))
      older_[instruction.object] = word;
    switch (instruction.kind) {
      case EventKind::read:
      case EventKind::atomic_load: return thread.value = word;
      case EventKind::write: return word = thread.value + instruction.operand;
      case EventKind::atomic_store: return word = instruction.operand;
      case EventKind::atomic_update: return word += instruction.operand;
      case EventKind::lock: holders_[instruction.object] = running_; break;
      case EventKind::unlock: holders_.erase(instruction.object); break;
      case EventKind::call_end: ++state_.calls; break;
      case EventKind::join: return index_of(outcome_.run, key_of_role(instruction.operand));
      case EventKind::spawn:
        spawn(static_cast<std::uint32_t>(instruction.operand));
        return count() - 1;
      default: break;
    }
    return 0;
  }

  void analyze(const Operation& operation, const Event& event) {
    if (listener_ == nullptr) return;
    AnalysisEvent analyzed{operation};
    analyzed.thread = event.thread;
    if (event.kind == EventKind::spawn || event.kind == EventKind::join)
      analyzed.peer = static_cast<ThreadIndex>(event.value);
    analyzed.call_stack = event.call_stack;
    analyzed.event_index = static_cast<std::uint32_t>(steps() - 1);
    if (const Failure* race = listener_->on_event(analyzed)) outcome_.run.failure = *race;
  }

  CallStackIndex call_stack_at(std::uint32_t line) {
    if (line == 0) return kNone;
    std::vector<CallStack>& all = outcome_.run.call_stacks;
    const auto index = static_cast<CallStackIndex>(
        std::ranges::find(all, StackHash{line}, &CallStack::stack_hash) - all.begin());
    if (index == all.size())
      all.push_back({StackHash{line}, {{0, 4 * line - 1}}, {{"call", "model.cpp", line}}});
    return index;
  }

  void fail_in_deadlock() {
    Failure& failure = outcome_.run.failure.emplace(Failure{.kind = FailureKind::deadlock});
    for (ThreadIndex thread = 0; thread < count(); ++thread) {
      if (finished(thread)) continue;
      const Instruction& next = threads_[thread].steps.front().instruction;
      failure.waiters.push_back({thread, next.kind, next.object, call_stack_at(next.line),
                                 blocker(thread), false, "model.cpp:" + std::to_string(next.line)});
    }
  }

  Outcome end(Ending ending) {
    scheduler_->end_run(*this);
    if (analyses_ != nullptr) pipeline_.end_run();
    outcome_.ending = ending;
    outcome_.steps = steps();
    outcome_.work = steps() + kWorkOfAStart;
    outcome_.run.visits = arrivals_.visits();
    outcome_.run.totals = count_events(outcome_.run);
    outcome_.run.modules = {{.path = "model"}};
    return std::move(outcome_);
  }

  const Test& test_;
  const Plan& plan_;
  std::unique_ptr<Scheduler> scheduler_;
  Dispatcher dispatcher_;
  ArrivalCounter arrivals_{plan_.kept.counted_places};
  AnalysisPipeline pipeline_;
  AnalysisListener* analyses_ = nullptr;
  AnalysisListener* listener_ = nullptr;
  std::deque<ModelThread> threads_;
  ThreadIndex running_ = kMainThread;
  FinalState state_;
  std::map<std::uint64_t, std::uint64_t> older_;  // the values before the newest
  std::map<std::uint64_t, ThreadIndex> holders_;  // of the mutexes that are locked
  Outcome outcome_;
  mutable std::vector<ThreadIndex> enabled_;
};

}  // namespace

Outcome interpret(const Test& test, const Plan& plan, FeedbackSink& sink) {
  return Interpreter(test, plan, sink).run();
}

}  // namespace stressmin::model
