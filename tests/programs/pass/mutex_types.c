// Normal, recursive and error-checking mutexes, tried and timed.
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <time.h>

static pthread_mutex_t normal = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t checked;

static struct timespec in_a_second(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  ++time.tv_sec;
  return time;
}

static void* intrude(void* unused) {
  assert(pthread_mutex_trylock(&normal) == EBUSY && pthread_mutex_trylock(&recursive) == EBUSY);
  assert(pthread_mutex_unlock(&recursive) == EPERM && pthread_mutex_unlock(&checked) == EPERM);
  struct timespec deadline = in_a_second(CLOCK_REALTIME);
  assert(pthread_mutex_timedlock(&normal, &deadline) == ETIMEDOUT);
  assert(time(NULL) >= deadline.tv_sec);
  deadline = in_a_second(CLOCK_MONOTONIC);
  assert(pthread_mutex_clocklock(&checked, CLOCK_MONOTONIC, &deadline) == ETIMEDOUT);
  deadline.tv_nsec = -1;
  assert(pthread_mutex_timedlock(&normal, &deadline) == EINVAL);
  return unused;
}

int main(void) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
  pthread_mutex_init(&checked, &attributes);
  const struct timespec past = {0, 0};
  assert(pthread_mutex_timedlock(&normal, &past) == 0);
  assert(pthread_mutex_lock(&checked) == 0);
  assert(pthread_mutex_lock(&checked) == EDEADLK);
  assert(pthread_mutex_lock(&recursive) == 0 && pthread_mutex_trylock(&recursive) == 0);
  assert(pthread_mutex_unlock(&recursive) == 0);
  pthread_t thread;
  pthread_create(&thread, NULL, intrude, NULL);
  pthread_join(thread, NULL);
  assert(pthread_mutex_unlock(&recursive) == 0);
  assert(pthread_mutex_unlock(&recursive) == EPERM);
  assert(pthread_mutex_destroy(&checked) == EBUSY);
  assert(pthread_mutex_unlock(&checked) == 0 && pthread_mutex_destroy(&checked) == 0);
}
