#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <unistd.h>

static int ends[2];

static void* reader(void* unused) {
  char length, body[16];
  assert(read(ends[0], &length, 1) == 1);
  assert(read(ends[0], body, length) == length);  // an empty message: returns 0 at once
  return unused;
}

int main(void) {
  pthread_t thread;
  assert(pipe(ends) == 0);
  pthread_create(&thread, NULL, reader, NULL);
  assert(write(ends[1], "\0", 1) == 1);
  return pthread_join(thread, NULL);
}
