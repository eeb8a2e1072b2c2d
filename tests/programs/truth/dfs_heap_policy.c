// A use after free that shows only if the heap does not hand the block out again.
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static _Atomic(int*) slot;

static void* use(void* unused) {
  int* block = slot;
  return *(volatile int*)block ? unused : 0;
}

static void* replace(void* unused) {
  (void)unused;
  free(atomic_exchange(&slot, (int*)calloc(1, sizeof(int))));
  return calloc(1, sizeof(int));
}

int main(void) {
  slot = calloc(1, sizeof(int));
  pthread_t user, replacer;
  pthread_create(&user, 0, use, 0);
  pthread_create(&replacer, 0, replace, 0);
  pthread_join(user, 0);
  pthread_join(replacer, 0);
}
