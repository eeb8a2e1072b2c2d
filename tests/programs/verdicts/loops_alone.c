// In a rare schedule the main thread counts for ever, when no other is left.
// fails: livelock

#include <pthread.h>
#include <stdatomic.h>

static atomic_int stage;
static volatile long turns;

static void* advance(void* unused) {
  for (int i = 1; i <= 20; ++i) stage = i;
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, advance, 0);
  const int seen = stage;
  pthread_join(thread, 0);
  while (seen == 7 && stage != 0) ++turns;
}
