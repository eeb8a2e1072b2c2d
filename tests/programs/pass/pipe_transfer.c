// A reader blocks on a pipe, and a writer on one that is full. Closing it ends the reading.
#include <assert.h>
#include <pthread.h>
#include <unistd.h>

static int ends[2];
static char block[100000];

static void* produce(void* unused) {
  assert(write(ends[1], block, sizeof block) == sizeof block);
  close(ends[1]);
  return unused;
}

int main(void) {
  assert(pipe(ends) == 0);
  pthread_t thread;
  pthread_create(&thread, NULL, produce, NULL);
  static char buffer[30000];
  ssize_t total = 0;
  for (ssize_t count = 0; (count = read(ends[0], buffer, sizeof buffer)) > 0;) total += count;
  pthread_join(thread, NULL);
  assert(total == sizeof block);
}
