#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

static void* wait_a_moment(void* unused) {
  struct itimerspec when = {0};
  uint64_t count;
  const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  clock_gettime(CLOCK_MONOTONIC, &when.it_value);  // "now": 24 hours of uptime under stressmin
  timerfd_settime(timer, TFD_TIMER_ABSTIME, &when, NULL);
  assert(read(timer, &count, sizeof count) == sizeof count);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, wait_a_moment, NULL);
  return pthread_join(thread, NULL);
}
