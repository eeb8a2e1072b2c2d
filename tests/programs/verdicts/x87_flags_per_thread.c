// Each thread has exception flags of its own, also for `long double`.
// flags: -lm

#include <assert.h>
#include <fenv.h>
#include <pthread.h>

static void* divide(void* p) {
  volatile long double zero = 0, result = 1 / zero;
  assert(fetestexcept(FE_DIVBYZERO));
  return p;
}

int main(void) {
  feclearexcept(FE_ALL_EXCEPT);
  pthread_t thread;
  pthread_create(&thread, 0, divide, 0);
  pthread_join(thread, 0);
  assert(!fetestexcept(FE_DIVBYZERO));
}
