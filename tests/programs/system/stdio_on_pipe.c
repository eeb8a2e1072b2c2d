#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static int ends[2];

static void* reader(void* unused) {
  char line[16];
  assert(fgets(line, sizeof line, fdopen(ends[0], "r")) != NULL);
  return unused;
}

int main(void) {
  pthread_t thread;
  assert(pipe(ends) == 0);
  pthread_create(&thread, NULL, reader, NULL);
  assert(write(ends[1], "ping\n", 5) == 5);
  return pthread_join(thread, NULL);
}
