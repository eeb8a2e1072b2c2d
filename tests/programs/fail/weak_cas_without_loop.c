// fails: assertion
// reduces to: 1 thread, 0 calls
// options: --spurious-cas
// compilers: gcc
// Clang's hooks do not say whether a compare-exchange is weak.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_int leader;

static void* stand(void* unused) {
  int nobody = 0;
#ifdef FIXED
  atomic_compare_exchange_strong(&leader, &nobody, 1);
#else
  atomic_compare_exchange_weak(&leader, &nobody, 1);  // critical
#endif
  assert(leader == 1);  // fails here
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, stand, NULL);
  stand(NULL);
  pthread_join(thread, NULL);
}
