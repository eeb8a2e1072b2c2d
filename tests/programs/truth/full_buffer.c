// Two producers both see the last free slot, so the bug needs a buffer that is nearly full.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

#ifndef ITEMS
#define ITEMS 1000
#endif

enum { SLOTS = 100 };
static atomic_int used;

static void put(void) {
  if (used < SLOTS) ++used;
}

static void* produce(void* unused) {
  for (int i = 0; i < ITEMS; ++i) put();
  return unused;
}

int main(void) {
  pthread_t threads[6];
  for (int i = 0; i < 6; ++i) pthread_create(&threads[i], 0, produce, 0);
  for (int i = 0; i < 6; ++i) pthread_join(threads[i], 0);
  assert(used <= SLOTS);
}
