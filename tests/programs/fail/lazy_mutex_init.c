// fails: misuse
// reduces to: 1 thread, 0 calls, 2 preemptions
// Two threads both find the mutex uninitialized, and the second wipes it while the first holds it.
#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t mutex;
static atomic_int ready;

static void initialize(void) {
  pthread_mutex_init(&mutex, NULL);  // fails here, critical
  ready = 1;                         // critical
}

static void* work(void* unused) {
#ifdef FIXED
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, initialize);
#else
  if (!ready) initialize();  // critical
#endif
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  work(NULL);
  pthread_join(thread, NULL);
}
