// Two threads race for ever.
#include <pthread.h>

static volatile long turns;

static void* work(void* unused) {
  for (;;) ++turns;
  return unused;
}

int main(void) {
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, work, NULL);
  pthread_join(threads[0], NULL);
}
