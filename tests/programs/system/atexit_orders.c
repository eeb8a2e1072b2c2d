// warns: weak memory orders are not tested
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static int resource;
static atomic_int registered;

static void clean_up(void) { assert(resource == 7); }

static void* set_up(void* unused) {
  resource = 7;
  atexit(clean_up);  // as for the destructor of a function-local static
  atomic_store_explicit(&registered, 1, memory_order_relaxed);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, set_up, NULL);
  pthread_detach(thread);
  while (!atomic_load_explicit(&registered, memory_order_relaxed)) {
  }
}
