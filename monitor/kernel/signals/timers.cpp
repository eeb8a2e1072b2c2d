// Timers that send a signal or start a thread. While any is set, the run has one more thread, which
// sleeps until the next expires and then does that. So their moment is scheduled like any other
// step, and a report shows it in a column of its own.

#include "monitor/kernel/signals/timers.hpp"

#include <sys/time.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <map>
#include <memory>
#include <utility>

#include "monitor/engine/lifecycle.hpp"
#include "monitor/kernel/handlers.hpp"
#include "monitor/kernel/processes/children.hpp"
#include "monitor/kernel/signals/delivery.hpp"
#include "monitor/kernel/threads.hpp"
#include "monitor/kernel/time.hpp"

namespace stressmin::kernel {
namespace {

using namespace std::chrono_literals;

/// A real scheduler may keep a thread waiting for so long. A timer that is set to no more than this
/// can therefore expire before any step.
constexpr Instant kAnyMoment = 1ms;

struct SignalTimer {
  Countdown countdown;
  sigevent event{};
  int overruns = 0;
  bool is_imminent = false;
};

/// Its address is also where the thread of the timers sleeps.
struct Timers {
  std::map<int, SignalTimer> by_id;  // The three of setitimer have negative ids.
  int next_id = 0;
  bool has_thread = false;
  Object object{"timers"};
};

constinit RunLocal<Timers> timers;

struct Callback {
  void (*function)(sigval);
  sigval value;
};

bool sends_signal(const sigevent& event) {
  return (event.sigev_notify == SIGEV_SIGNAL || event.sigev_notify == SIGEV_THREAD_ID) &&
         event.sigev_signo >= 1 && event.sigev_signo <= kHighestSignal;
}

/// Ends the step in progress, which is a `kill` if the event sends a signal.
void notify_in_step(Thread& self, const sigevent& event, siginfo_t info) {
  if (event.sigev_notify == SIGEV_THREAD) {
    engine->emit(self);
    const auto call_back = [](void* argument) -> void* {
      const Callback callback = *std::unique_ptr<Callback>(static_cast<Callback*>(argument));
      callback.function(callback.value);
      return nullptr;
    };
    return start_helper(self, call_back,
                        new Callback{event.sigev_notify_function, event.sigev_value},
                        "notification", {});
  }
  info.si_signo = event.sigev_signo;
  info.si_value = event.sigev_value;
  Thread* target =
      event.sigev_notify == SIGEV_THREAD_ID ? find_thread(event._sigev_un._tid) : nullptr;
  if (sends_signal(event) && (event.sigev_notify == SIGEV_SIGNAL || target != nullptr))
    return send_signal(info, target, Sender::timer);
  engine->emit(self, sends_signal(event) ? kill_value(info.si_signo, kNone) : 0);
}

void step_to_notify(Thread& self, const sigevent& event) {
  const bool sends = sends_signal(event);
  engine->step(self, sends ? EventKind::kill : EventKind::expire,
               (sends ? signals_object() : timers->object).address(), {});
}

/// The expiry and its signal are one step, so a timer that has been stopped sends nothing more.
void expire(Thread& self, int id) {
  const sigevent event = timers->by_id[id].event;
  step_to_notify(self, event);
  const auto found = timers->by_id.find(id);
  std::uint64_t count = 0;
  if (found != timers->by_id.end()) {
    SignalTimer& timer = found->second;
    if (std::exchange(timer.is_imminent, false))
      engine->let_pass(std::max(timer.countdown.deadline() - engine->clock().now(), 0ns));
    count = timer.countdown.take_expirations();
  }
  if (count == 0)
    return engine->emit(self, sends_signal(event) ? kill_value(event.sigev_signo, kNone) : 0, 0,
                        kFailed);
  siginfo_t info{};
  info.si_code = id < 0 ? SI_KERNEL : SI_TIMER;
  info.si_timerid = std::max(id, 0);
  info.si_overrun = static_cast<int>(std::min<std::uint64_t>(count - 1, INT_MAX));
  if (!sends_signal(event)) found->second.overruns = info.si_overrun;
  timers->object.acquire(self);
  notify_in_step(self, event, info);
}

void* run_timers(void* /*unused*/) {
  Thread& self = *this_thread;
  const auto deadline_of = [](const auto& entry) { return entry.second.countdown.deadline(); };
  while (!engine->threads().is_alone()) {
    const auto next = std::ranges::min_element(timers->by_id, {}, deadline_of);
    if (next == timers->by_id.end() || deadline_of(*next) == kNever) break;
    if (next->second.is_imminent || deadline_of(*next) <= engine->clock().now()) {
      expire(self, next->first);
    } else {
      // A signal without a handler is mostly a guard against a hang.
      const sigevent& event = next->second.event;
      self.wait.is_meant_to_expire =
          !sends_signal(event) || action_of(event.sigev_signo).handler != SIG_DFL;
      engine->sleep(self, EventKind::wake, nullptr, {}, &timers, deadline_of(*next));
      engine->emit(self);
    }
  }
  timers->has_thread = false;
  return nullptr;
}

long set_timer(SystemCall& call, int id, const itimerspec& setting, bool is_absolute,
               itimerspec& old) {
  engine->step(call.self, EventKind::set_timer, timers->object.address(), call.caller);
  const auto found = timers->by_id.find(id);
  if (found == timers->by_id.end()) return emit_result(call.self, -EINVAL);
  SignalTimer& timer = found->second;
  old = timer.countdown.get();
  if (!timer.countdown.set(call.self, setting, is_absolute)) return emit_result(call.self, -EINVAL);
  const Instant deadline = timer.countdown.deadline();
  timer.is_imminent = deadline <= engine->clock().now() + kAnyMoment;
  timers->object.release(call.self);
  engine->wake_all(&timers);
  emit_result(call.self, 0);
  if (deadline != kNever && !std::exchange(timers->has_thread, true))
    start_helper(call.self, run_timers, nullptr, "timers", call.caller);
  return 0;
}

/// Returns the id of one of setitimer's timers, or 0 if there is no such timer.
int interval_timer(int which) {
  constexpr std::array kSignals = {SIGALRM, SIGVTALRM, SIGPROF};
  if (which < ITIMER_REAL || which > ITIMER_PROF) return 0;
  SignalTimer timer{Countdown(which == ITIMER_REAL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID)};
  timer.event.sigev_notify = SIGEV_SIGNAL;
  timer.event.sigev_signo = kSignals[which];
  return timers->by_id.try_emplace(-1 - which, timer).first->first;
}

itimerval in_microseconds(const itimerspec& setting) {
  return {as_timeval(length_of(setting.it_interval)),
          as_timeval(std::chrono::ceil<std::chrono::microseconds>(length_of(setting.it_value)))};
}

SignalTimer* find_timer(int id) {
  return id >= 0 && timers->by_id.contains(id) ? &timers->by_id[id] : nullptr;
}

}  // namespace

void notify_by(Thread& self, const sigevent& event, siginfo_t info) {
  step_to_notify(self, event);
  notify_in_step(self, event, info);
}

void start_helper(Thread& self, void* (*routine)(void*), void* argument, const char* name,
                  Caller caller) {
  Inherited inherited = self.inherited;
  inherited.blocked_signals = ~SignalSet{0};
  const pthread_t handle = lifecycle::spawn(self,
                                            {.routine = routine,
                                             .argument = argument,
                                             .detached = true,
                                             .inherited = inherited,
                                             .is_helper = true},
                                            caller);
  note_second_thread();
  lifecycle::name_thread(*engine->threads().find(handle), name);
}

void note_delivery(const siginfo_t& info) {
  if (SignalTimer* timer = find_timer(info.si_timerid)) timer->overruns = info.si_overrun;
}

void forget_timers() {
  timers->by_id.clear();
  timers->has_thread = false;
}

long sys_alarm(SystemCall& call) {
  itimerspec old{};
  set_timer(call, interval_timer(ITIMER_REAL), {.it_value = {.tv_sec = call.get<unsigned>(0)}},
            false, old);
  const std::chrono::nanoseconds left = length_of(old.it_value);
  return left == 0ns ? 0 : std::max<long>((left + 500ms) / 1s, 1);
}

long sys_setitimer(SystemCall& call) {
  const int id = interval_timer(call.get<int>(0));
  if (id == 0) return -EINVAL;
  const itimerval given = call.arguments[1] == 0 ? itimerval() : *call.get<itimerval*>(1);
  const auto in_nanoseconds = [](const timeval& time) {
    return timespec{time.tv_sec, time.tv_usec * 1000};
  };
  itimerspec old{};
  const long result = set_timer(
      call, id, {in_nanoseconds(given.it_interval), in_nanoseconds(given.it_value)}, false, old);
  if (result == 0 && call.arguments[2] != 0) *call.get<itimerval*>(2) = in_microseconds(old);
  return result;
}

long sys_getitimer(SystemCall& call) {
  const int id = interval_timer(call.get<int>(0));
  if (id == 0) return -EINVAL;
  engine->read_clock(call.self, call.caller);
  *call.get<itimerval*>(1) = in_microseconds(timers->by_id[id].countdown.get());
  return 0;
}

long sys_timer_create(SystemCall& call) {
  if (!time_on(call.self, call.get<clockid_t>(0))) return -EINVAL;
  SignalTimer timer{Countdown(call.get<clockid_t>(0))};
  timer.event.sigev_notify = SIGEV_SIGNAL;
  timer.event.sigev_signo = SIGALRM;
  timer.event.sigev_value.sival_int = timers->next_id;
  if (call.arguments[1] != 0) timer.event = *call.get<sigevent*>(1);
  const int how = timer.event.sigev_notify;
  if (!sends_signal(timer.event) && how != SIGEV_NONE && how != SIGEV_THREAD) return -EINVAL;
  timers->by_id[timers->next_id] = timer;
  *call.get<int*>(2) = timers->next_id++;
  return 0;
}

long sys_timer_settime(SystemCall& call) {
  if (call.get<int>(0) < 0 || call.arguments[2] == 0) return -EINVAL;
  itimerspec old{};
  const long result = set_timer(call, call.get<int>(0), *call.get<itimerspec*>(2),
                                (call.get<int>(1) & TIMER_ABSTIME) != 0, old);
  if (result == 0 && call.arguments[3] != 0) *call.get<itimerspec*>(3) = old;
  return result;
}

long sys_timer_gettime(SystemCall& call) {
  engine->read_clock(call.self, call.caller);
  const SignalTimer* timer = find_timer(call.get<int>(0));
  if (timer == nullptr) return -EINVAL;
  *call.get<itimerspec*>(1) = timer->countdown.get();
  return 0;
}

long sys_timer_getoverrun(SystemCall& call) {
  const SignalTimer* timer = find_timer(call.get<int>(0));
  return timer == nullptr ? -EINVAL : timer->overruns;
}

long sys_timer_delete(SystemCall& call) {
  itimerspec old{};
  const long result =
      call.get<int>(0) < 0 ? -EINVAL : set_timer(call, call.get<int>(0), {}, false, old);
  if (result == 0) timers->by_id.erase(call.get<int>(0));
  return result;
}

}  // namespace stressmin::kernel
