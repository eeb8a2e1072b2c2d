// A correct queue whose consumer counts its empty polls, so that its wait never repeats a state.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_uint head;
static atomic_long empty_polls; /* a statistic, as benchmarks keep */
static unsigned ring[1024], items = 1000;

static void* produce(void* unused) {
  for (unsigned k = 0; k < items; k++) {
    ring[k] = k;
    head = k + 1;
  }
  return unused;
}

static void* consume(void* unused) {
  for (unsigned k = 0; k < items; k++) {
    while (head == k) empty_polls++;
    assert(ring[k] == k);
  }
  return unused;
}

int main(int argc, char** argv) {
  if (argc > 1) items = (unsigned)strtol(argv[1], NULL, 10);
  pthread_t p, c;
  pthread_create(&p, 0, produce, 0);
  pthread_create(&c, 0, consume, 0);
  pthread_join(p, 0);
  pthread_join(c, 0);
}
