#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

static void* idle(void* unused) {
  struct timespec used;
  usleep(500000);
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  assert(used.tv_sec == 0 && used.tv_nsec < 100000000);  // "waiting burns no CPU"
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, idle, NULL);
  return pthread_join(thread, NULL);
}
