// fails: assertion
// reduces to: 2 threads, 2 calls, 1 preemption
// cause: write of counter
#include <assert.h>
#include <pthread.h>

#include <stressmin/stressmin.h>

#ifdef FIXED
static _Atomic int counter;
#else
static int counter;
#endif
static int expected;

static void* work(void* unused) {
  for (int i = 0; i < 5; ++i) {
    STRESS_CALL("increment") {
      ++counter;  // critical
      STRESS_QUIET { ++expected; }
    }
  }
  return unused;
}

int main(void) {
  pthread_t threads[6];
  for (int i = 0; i < 6; ++i) pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < 6; ++i) pthread_join(threads[i], NULL);
  assert(counter == expected);  // fails here
}
