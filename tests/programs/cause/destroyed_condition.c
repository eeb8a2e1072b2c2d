// The waiter sees the flag and destroys the condition, which the worker has yet to signal.
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static int done;

static void* work(void* unused) {
  pthread_mutex_lock(&mutex);
  done = 1;  // critical
  pthread_mutex_unlock(&mutex);
  pthread_cond_signal(&changed);  // critical
  return unused;
}

int main(void) {
  pthread_t worker;
  pthread_cond_init(&changed, 0);
  pthread_create(&worker, 0, work, 0);
  pthread_mutex_lock(&mutex);
  while (!done) pthread_cond_wait(&changed, &mutex);
  pthread_mutex_unlock(&mutex);
  pthread_cond_destroy(&changed);  // critical
  pthread_join(worker, 0);
}
