// The argument is copied from the thread's own stack, between another thread's two writes.
// fails: assertion

#include <assert.h>
#include <pthread.h>

struct Range {
  long low, high, step;
};

__attribute__((noipa)) void check(struct Range copy) { assert(copy.low <= copy.high); }

static void* widen(void* shared) {
  volatile struct Range* range = shared;
  range->low = 5;
  range->high = 9;
  return 0;
}

int main(void) {
  struct Range range = {0, 0, 1};
  pthread_t thread;
  pthread_create(&thread, 0, widen, &range);
  check(range);
  pthread_join(thread, 0);
}
