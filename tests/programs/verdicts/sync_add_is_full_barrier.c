// A __sync builtin is a full barrier, so one thread sees the other's store.
// gap: discarded_failure

#include <assert.h>
#include <pthread.h>

static int wants[2], entries[2], saw[2];

static void* enter(void* p) {
  const long me = (long)p;
  __atomic_store_n(&wants[me], 1, __ATOMIC_RELAXED);
  __sync_fetch_and_add(&entries[me], 1);
  saw[me] = __atomic_load_n(&wants[!me], __ATOMIC_RELAXED);
  return 0;
}

int main(void) {
  pthread_t a, b;
  pthread_create(&a, 0, enter, (void*)0);
  pthread_create(&b, 0, enter, (void*)1);
  pthread_join(a, 0);
  pthread_join(b, 0);
  assert(saw[0] || saw[1]);
}
