// fails: misuse
// says: does not hold
// reduces to: 1 thread, 0 calls, 1 preemption
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void* work(void* unused) {
#ifdef FIXED
  if (pthread_mutex_trylock(&mutex) != 0) return unused;
#else
  // NOLINTNEXTLINE(bugprone-unused-return-value)
  (void)pthread_mutex_trylock(&mutex);  // critical
#endif
  pthread_mutex_unlock(&mutex);  // fails here, critical
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  work(NULL);
  pthread_join(thread, NULL);
}
