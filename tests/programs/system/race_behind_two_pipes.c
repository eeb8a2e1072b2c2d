// fails: race
#include <assert.h>
#include <pthread.h>
#include <unistd.h>

static int payload, mine[2], theirs[2];

static void* writer(void* unused) {
  payload = 1;
  assert(write(theirs[1], "x", 1) == 1);
  return unused;
}

int main(void) {
  pthread_t thread;
  char byte;
  assert(pipe(mine) == 0 && pipe(theirs) == 0 && write(mine[1], "x", 1) == 1);
  pthread_create(&thread, NULL, writer, NULL);
  usleep(10000);
  assert(read(mine[0], &byte, 1) == 1);  // the bug: the wrong pipe, which orders nothing
  assert(payload <= 1);
  return pthread_join(thread, NULL);
}
