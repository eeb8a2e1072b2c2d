#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_int flags[2];
static int seen[2];

static void* with_assembly(void* unused) {
  atomic_store_explicit(&flags[0], 1, memory_order_relaxed);
  __asm__ volatile("mfence" ::: "memory");
  seen[0] = atomic_load_explicit(&flags[1], memory_order_relaxed);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, with_assembly, NULL);
  atomic_store_explicit(&flags[1], 1, memory_order_relaxed);
  atomic_thread_fence(memory_order_seq_cst);
  seen[1] = atomic_load_explicit(&flags[0], memory_order_relaxed);
  pthread_join(thread, NULL);
  assert(seen[0] + seen[1] > 0);
}
