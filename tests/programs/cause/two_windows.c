// The check fails only if both counters lose an update.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_int left, right;
static pthread_barrier_t halfway;

static void* add(void* unused) {
  left = left + 1;
  pthread_barrier_wait(&halfway);
  right = right + 1;
  return unused;
}

int main(void) {
  pthread_t other;
  pthread_barrier_init(&halfway, 0, 2);
  pthread_create(&other, 0, add, 0);
  add(0);
  pthread_join(other, 0);
  assert(left == 2 || right == 2);
}
