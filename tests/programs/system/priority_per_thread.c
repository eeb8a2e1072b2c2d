#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <sched.h>

static void* background(void* unused) {
  assert(pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){0}) == 0);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, background, NULL);
  pthread_join(thread, NULL);
  assert(sched_getscheduler(0) == SCHED_OTHER);  // only the other thread was demoted
}
