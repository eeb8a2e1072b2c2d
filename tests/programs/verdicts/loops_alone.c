// After a lost update, the main thread counts for ever, when no other is left.
// fails: livelock

#include <pthread.h>
#include <stdatomic.h>

static atomic_int count;
static volatile long turns;

static void* add(void* unused) {
  count = count + 1;
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, add, 0);
  add(0);
  pthread_join(thread, 0);
  while (count != 2) ++turns;
}
