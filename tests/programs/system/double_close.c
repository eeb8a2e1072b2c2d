// fails: assertion
#define _GNU_SOURCE
#include <assert.h>
#include <sys/eventfd.h>

#include "transcript.h"

static void* close_twice(void* unused) {
  const int bell = eventfd(0, 0);
  close(bell);
  close(bell);
  return unused;
}

int main(void) {
  const pthread_t thread = start(close_twice, NULL);
  assert(eventfd_write(eventfd(0, 0), 1) == 0);
  finish(thread);
}
