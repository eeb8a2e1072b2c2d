// The relaxed counter orders the two accesses by chance, so this race is no fault of its order.
// gap: races

#include <pthread.h>
#include <stdatomic.h>

static atomic_int calls;
static volatile int last_caller;

static void* call(void* number) {
  atomic_fetch_add_explicit(&calls, 1, memory_order_relaxed);
  last_caller = (int)(long)number;
  atomic_fetch_add_explicit(&calls, 1, memory_order_relaxed);
  return 0;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, call, &thread);
  call(0);
  pthread_join(thread, 0);
}
