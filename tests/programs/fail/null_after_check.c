// fails: crash
// says: SIGSEGV
// reduces to: 1 thread, 0 calls, 1 preemption
#include <pthread.h>

static volatile int value = 1;
static volatile int* _Atomic current = &value;

static void* retire(void* unused) {
  current = NULL;  // critical
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, retire, NULL);
  int seen = 1;
#ifdef FIXED
  const volatile int* pointer = current;
  if (pointer != NULL) seen = *pointer;
#else
  if (current != NULL) seen = *current;  // fails here, critical
#endif
  pthread_join(thread, NULL);
  return seen - 1;
}
