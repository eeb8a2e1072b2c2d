// A lost update that shows in the first of ten thousand rounds.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_int counter;

static void* add(void* unused) {
  for (int i = 0; i < 1000; i++) counter = counter + 1;  // critical
  return unused;
}

int main(void) {
  for (int round = 0; round < 10000; round++) {
    counter = 0;
    pthread_t a, b;
    pthread_create(&a, 0, add, 0);
    pthread_create(&b, 0, add, 0);
    pthread_join(a, 0);
    pthread_join(b, 0);
    assert(counter == 2000);
  }
}
