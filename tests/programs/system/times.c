#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <sys/times.h>
#include <unistd.h>

static void* idle(void* unused) {
  struct tms ignored;
  const clock_t before = times(&ignored);
  usleep(500000);
  assert(times(&ignored) - before >= sysconf(_SC_CLK_TCK) / 4);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, idle, NULL);
  return pthread_join(thread, NULL);
}
