#include "os/interrupt.hpp"

#include <atomic>
#include <chrono>
#include <csignal>

namespace stressmin {
namespace {

/// When the first interrupt came, or 0.
std::atomic<std::chrono::steady_clock::rep> interrupted_at = 0;

/// coreutils' `timeout` signals both the command and its group, and that is still one interrupt.
void on_interrupt(int signal) {
  using namespace std::chrono;
  const steady_clock::duration now = steady_clock::now().time_since_epoch();
  if (interrupted_at == 0) interrupted_at = now.count();
  if (now - steady_clock::duration(interrupted_at) < 1s) return;
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(std::raise(signal));
}

}  // namespace

void stop_gently_on_interrupt() {
  struct sigaction action {};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
}

bool was_interrupted() { return interrupted_at != 0; }

}  // namespace stressmin
