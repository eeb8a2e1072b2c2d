// A timer of 10 ms whose signal stays blocked for 105 ms has overrun about nine times.
// runs: 100

#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

static void* rest(void* p) {
  usleep(105000);
  return p;
}

int main(void) {
  sigset_t tick;
  sigemptyset(&tick);
  sigaddset(&tick, SIGRTMIN);
  sigprocmask(SIG_BLOCK, &tick, 0);
  timer_t timer;
  timer_create(CLOCK_MONOTONIC,
               &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN}, &timer);
  timer_settime(timer, 0, &(struct itimerspec){{0, 10000000}, {0, 10000000}}, 0);

  pthread_t thread;
  pthread_create(&thread, 0, rest, 0);
  pthread_join(thread, 0);

  siginfo_t info;
  sigwaitinfo(&tick, &info);
  assert(timer_getoverrun(timer) >= 5);
  timer_delete(timer);
}
