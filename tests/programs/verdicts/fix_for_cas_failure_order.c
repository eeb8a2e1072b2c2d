// The order on failure may be no stronger than that on success.
// fails: assertion
// fix: make both orders of the update of state
// twin: proof

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

#ifdef FIXED
#define ORDER memory_order_acquire
#else
#define ORDER memory_order_relaxed
#endif

static atomic_int state, value;

static int get(void) {
  int seen = 0;
  if (atomic_compare_exchange_strong_explicit(&state, &seen, 1, ORDER, ORDER)) {  // the fault
    atomic_store_explicit(&value, 42, memory_order_relaxed);
    atomic_store_explicit(&state, 2, memory_order_release);
    return 42;
  }
  return seen == 2 ? atomic_load_explicit(&value, memory_order_relaxed) : 42;
}

static void* check(void* p) {
  assert(get() == 42);
  return p;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, check, 0);
  check(0);
  pthread_join(thread, 0);
}
