// One schedule does far more work than the others, and still ends.

#include <pthread.h>
#include <stdatomic.h>

static atomic_int stage;
static volatile long work;

static void* advance(void* unused) {
  for (int i = 1; i <= 20; ++i) stage = i;
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, advance, 0);
  const int seen = stage;
  pthread_join(thread, 0);
  for (long i = 0; seen == 7 && i < 3000000; ++i) ++work;
}
