// The program's side of `stressmin replay --gdb`. gdb's side is harness/gdb/gdb.py.

#include "harness/gdb/debugging.hpp"

#include <unistd.h>

#include <cstdio>

#include "harness/worker/children.hpp"
#include "harness/worker/run_program.hpp"
#include "monitor/interpose/real.hpp"
#include "search/analysis/pipeline.hpp"

namespace stressmin {

/// Where a thread that is not running left the test's code.
struct ParkedThread {
  std::uint64_t program_counter = 0;
  std::uint64_t stack_pointer = 0;
  cpu::SavedRegisters registers{};
};

/// gdb reads and writes this as plain words, so that it needs no debug information of the runtime.
struct DebuggerState {
  std::uint64_t event;
  std::uint64_t stop_at;
  std::uint64_t ended;
  ParkedThread* threads;
};

extern "C" {
[[gnu::visibility("default")]] volatile DebuggerState stressmin_debugger;
}

STRESSMIN_EXPORT __attribute__((noinline)) void stressmin_debugger_stop() {
  asm volatile("" : : : "memory");
}

namespace {

class Debugging final : public EventSink {
 public:
  void on_event(const Event& /*event*/) override {}

  void on_thread(const ThreadRecord& /*thread*/) override {
    threads_.emplace_back();
    stressmin_debugger.threads = threads_.data();
  }

  void on_pending(ThreadIndex thread, std::uintptr_t slot) override {
    threads_[thread] = {};
    if (slot == 0) return;
    std::array<StackFrame, 1> frame;
    unwind(Caller::at(slot), frame);
    // One byte back is inside the call, and so on the right line.
    threads_[thread] = {*reinterpret_cast<std::uintptr_t*>(slot) - 1, frame[0].slot + sizeof slot,
                        registers_at(slot)};
  }

  void on_step(const Event& /*event*/) override {
    stressmin_debugger.event = stressmin_debugger.event + 1;
    if (stressmin_debugger.event == stressmin_debugger.stop_at) stop();
  }

  void on_end() override {
    stressmin_debugger.ended = 1;
    stop();
  }

  /// A function that the user calls from gdb must make no events.
  static void stop() {
    const InterpositionOff interposition_off;
    stressmin_debugger_stop();
  }

 private:
  std::vector<ParkedThread> threads_;
};

}  // namespace

void run_for_debugger(SharedChannel& channel) {
  const Request request = read_request(channel);
  const Plan& plan = request.batch.plan;
  Debugging debugging;
  ChannelFeedbackSink sink(channel);
  AnalysisPipeline pipeline(sink, nullptr);

  Debugging::stop();
  begin_processes(channel, request);
  Outcome outcome = run_program({&request, &channel.history, &sink}, plan, sink,
                                {&debugging, pipeline.begin_run(plan)});
  end_processes(channel, outcome);
  ::fflush_unlocked(stdout);
  ::_exit(outcome.ending == Ending::failed ? 1 : 2);
}

}  // namespace stressmin
