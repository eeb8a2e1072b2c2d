// fails: misuse
// says: destruction of a mutex
// reduces to: 1 thread, 0 calls, 1 preemption
#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int done;

static void* work(void* unused) {
  pthread_mutex_lock(&mutex);
#ifndef FIXED
  done = 1;  // critical
#endif
  pthread_mutex_unlock(&mutex);  // critical
  done = 1;
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  while (!done) {  // critical
  }
  pthread_mutex_destroy(&mutex);  // fails here, critical
  pthread_join(thread, NULL);
}
