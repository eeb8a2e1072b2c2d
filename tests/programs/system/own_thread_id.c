#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

static void* background(void* unused) {
  assert(setpriority(PRIO_PROCESS, gettid(), 19) == 0);  // how Linux lowers one thread's priority
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, background, NULL);
  return pthread_join(thread, NULL);
}
