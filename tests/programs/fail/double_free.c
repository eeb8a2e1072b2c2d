// fails: memory
// says: double free
// reduces to: 2 threads, 0 calls, 1 preemption
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static _Atomic(char*) cache;

static void* drop_cache(void* unused) {
#ifdef FIXED
  free(atomic_exchange(&cache, NULL));
#else
  char* block = cache;  // critical
  cache = NULL;         // critical
  free(block);          // fails here
#endif
  return unused;
}

int main(void) {
  cache = malloc(100);
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, drop_cache, NULL);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
}
