// fails: assertion
// reduces to: 1 thread, 0 calls, 0 preemptions
// options: --spurious-wakeups
#include <assert.h>
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int ready;

static void* announce(void* unused) {
  pthread_mutex_lock(&mutex);
  ready = 1;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, announce, NULL);
  pthread_mutex_lock(&mutex);
#ifdef FIXED
  while (!ready) pthread_cond_wait(&changed, &mutex);
#else
  if (!ready) pthread_cond_wait(&changed, &mutex);  // critical
#endif
  assert(ready);  // fails here
  pthread_mutex_unlock(&mutex);
  pthread_join(thread, NULL);
}
