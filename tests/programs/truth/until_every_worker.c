// A correct test that ends only if the waiters of a condition take turns.
#include <pthread.h>

enum { WORKERS = 4 };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER, done = PTHREAD_COND_INITIALIZER;
static int queued, served, stop;

static void* worker(void* id) {
  pthread_mutex_lock(&mutex);
  while (!stop) {
    if (!queued) {
      pthread_cond_wait(&work, &mutex);
      continue;
    }
    queued = 0;
    served |= 1 << (long)id;
    pthread_cond_signal(&done);
  }
  pthread_mutex_unlock(&mutex);
  return 0;
}

int main(void) {
  pthread_t pool[WORKERS];
  for (long i = 0; i < WORKERS; i++) pthread_create(&pool[i], 0, worker, (void*)i);
  pthread_mutex_lock(&mutex);
  while (served != (1 << WORKERS) - 1) {
    queued = 1;
    pthread_cond_signal(&work);
    while (queued) pthread_cond_wait(&done, &mutex);
  }
  stop = 1;
  pthread_cond_broadcast(&work);
  pthread_mutex_unlock(&mutex);
  for (int i = 0; i < WORKERS; i++) pthread_join(pool[i], 0);
}
