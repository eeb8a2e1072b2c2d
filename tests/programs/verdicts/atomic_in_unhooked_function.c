// The flag is published and read in functions that have no hooks.

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

#define UNHOOKED __attribute__((no_sanitize("thread"), noinline))

static atomic_int data, flag;

UNHOOKED static void publish(void) { atomic_store_explicit(&flag, 1, memory_order_release); }
UNHOOKED static int is_published(void) { return atomic_load_explicit(&flag, memory_order_acquire); }

static void* send(void* p) {
  atomic_store_explicit(&data, 42, memory_order_relaxed);
  publish();
  atomic_store_explicit(&data, 43, memory_order_relaxed);
  return p;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, send, 0);
  atomic_load_explicit(&data, memory_order_relaxed);
  if (is_published()) assert(atomic_load_explicit(&data, memory_order_relaxed) != 0);
  pthread_join(thread, 0);
}
