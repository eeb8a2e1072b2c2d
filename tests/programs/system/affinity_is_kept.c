#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <sched.h>

static void* pinned(void* unused) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(0, &set);
  assert(pthread_setaffinity_np(pthread_self(), sizeof set, &set) == 0);
  assert(sched_getcpu() == 0);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, pinned, NULL);
  return pthread_join(thread, NULL);
}
