// fails: deadlock
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <unistd.h>

static int ends[2];

static void* reader(void* unused) {
  char byte;
  while (read(ends[0], &byte, 1) > 0) {
  }
  return unused;
}

int main(void) {
  pthread_t thread;
  assert(pipe(ends) == 0);
  pthread_create(&thread, NULL, reader, NULL);
  usleep(100000);
  close(ends[0]);  // the bug: on Linux this does not end a read that has begun
  return pthread_join(thread, NULL);
}
