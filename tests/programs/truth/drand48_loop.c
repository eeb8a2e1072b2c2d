// A correct loop whose progress is in the globals of libc.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

static void* retry(void* unused) {
  while (drand48() < 0.99999) sched_yield();
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, retry, NULL);
  return pthread_join(thread, NULL);
}
