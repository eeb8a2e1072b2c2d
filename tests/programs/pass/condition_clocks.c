// A timed wait on either clock times out when its time has come, and not before.
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition;
static int ready;

static void* signal_after_a_minute(void* unused) {
  sleep(60);
  pthread_mutex_lock(&mutex);
  ready = 1;
  pthread_cond_signal(&condition);
  pthread_mutex_unlock(&mutex);
  return unused;
}

static void check(clockid_t clock) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, clock);
  pthread_cond_init(&condition, &attributes);
  struct timespec start;
  struct timespec now;
  clock_gettime(clock, &start);
  ready = 0;
  pthread_t thread;
  pthread_create(&thread, NULL, signal_after_a_minute, NULL);
  pthread_mutex_lock(&mutex);
  struct timespec deadline = {start.tv_sec + 30, start.tv_nsec};
  assert(pthread_cond_timedwait(&condition, &mutex, &deadline) == ETIMEDOUT && !ready);
  deadline.tv_sec += 3600;
  assert(pthread_cond_clockwait(&condition, &mutex, clock, &deadline) == 0 && ready);
  pthread_mutex_unlock(&mutex);
  clock_gettime(clock, &now);
  assert(now.tv_sec - start.tv_sec >= 60 && now.tv_sec - start.tv_sec <= 61);
  pthread_join(thread, NULL);
  assert(pthread_cond_destroy(&condition) == 0);
}

int main(void) {
  check(CLOCK_REALTIME);
  check(CLOCK_MONOTONIC);
}
