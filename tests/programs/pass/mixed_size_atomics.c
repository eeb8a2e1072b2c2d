#include <assert.h>
#include <pthread.h>
#include <stdint.h>

static int data;
static union {
  uint64_t whole;
  uint32_t halves[2];
} flag;

static void* send(void* unused) {
  __atomic_store_n(&data, 1, __ATOMIC_RELAXED);
  __atomic_store_n(&flag.whole, UINT64_MAX, __ATOMIC_RELEASE);
  return unused;
}

static void* peek(void* unused) {
  __atomic_load_n(&flag.halves[0], __ATOMIC_RELAXED);
  return unused;
}

int main(void) {
  pthread_t threads[2];
  pthread_create(&threads[0], NULL, send, NULL);
  pthread_create(&threads[1], NULL, peek, NULL);
  if (__atomic_load_n(&flag.halves[1], __ATOMIC_ACQUIRE) != 0) {
    const int seen = __atomic_load_n(&data, __ATOMIC_RELAXED);
    assert(seen == 1);
  }
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
}
