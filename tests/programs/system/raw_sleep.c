#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static void* nap(void* unused) {
  struct timespec before, after, length = {.tv_nsec = 20000000};
  clock_gettime(CLOCK_MONOTONIC, &before);
  syscall(SYS_nanosleep, &length, NULL);
  clock_gettime(CLOCK_MONOTONIC, &after);
  assert((after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec >= 20000000);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, nap, NULL);
  return pthread_join(thread, NULL);
}
