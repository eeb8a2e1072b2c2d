// fails: memory
// says: heap overflow
// reduces to: 1 thread, 0 calls, 1 preemption
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

long* slots;  // not static, or the compiler drops stores that nothing reads
static atomic_int used = 1;

static void* append(void* unused) {
#ifdef FIXED
  const int index = used++;
  if (index < 2) slots[index] = 1;
#else
  if (used < 2) slots[used++] = 1;  // fails here, critical
#endif
  return unused;
}

int main(void) {
  slots = calloc(2, sizeof *slots);
  pthread_t thread;
  pthread_create(&thread, NULL, append, NULL);
  append(NULL);
  pthread_join(thread, NULL);
}
