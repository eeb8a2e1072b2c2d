// Two checks share a helper. Without the first thread, the wrong one would fail.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static atomic_int prepared, count;

__attribute__((noinline)) static void require(int condition, const char* what) {
  if (condition) return;
  printf("failed: %s\n", what);
  exit(1);
}

static void* prepare(void* unused) {
  prepared = 1;
  return unused;
}

static void* add(void* unused) {
#ifdef FIXED
  ++count;
#else
  count = count + 1;  // critical
#endif
  return unused;
}

int main(void) {
  pthread_t threads[3];
  pthread_create(&threads[0], NULL, prepare, NULL);
  for (int i = 1; i < 3; ++i) pthread_create(&threads[i], NULL, add, NULL);
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
  require(prepared, "prepared");
  require(count == 2, "count");
}
