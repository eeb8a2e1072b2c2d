// fails: livelock
// says: spins
// reduces to: 2 threads, 0 calls, 1 preemption
// Each thread raises its flag and waits for the other's to fall.
#include <pthread.h>
#include <stdatomic.h>

static atomic_int wants[2];
atomic_int victim;  // if it is static, Clang 14 wrongly turns it into a local at -O2

static void* enter(void* argument) {
  const int me = *(int*)argument;
  wants[me] = 1;  // critical
  victim = me;
#ifdef FIXED
  while (wants[1 - me] && victim == me) continue;
#else
  while (wants[1 - me]) continue;  // fails here, critical
#endif
  wants[me] = 0;
  return NULL;
}

int main(void) {
  int ids[] = {0, 1};
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, enter, &ids[i]);
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
}
