// fails: assertion
// reduces to: 4 threads, 0 calls, 0 preemptions
// Nearly every schedule fails, and the few that pass must still be found.
#include <assert.h>
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int items;

static void* produce(void* unused) {
  for (int i = 0; i < 4; ++i) {
    pthread_mutex_lock(&mutex);
    while (items == 2) pthread_cond_wait(&changed, &mutex);
    ++items;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
  }
  return unused;
}

static void* consume(void* unused) {
  for (int i = 0; i < 4; ++i) {
    pthread_mutex_lock(&mutex);
#ifdef FIXED
    while (items == 0) pthread_cond_wait(&changed, &mutex);
#else
    if (items == 0) pthread_cond_wait(&changed, &mutex);  // critical
#endif
    assert(items > 0);  // fails here, critical
    --items;            // critical
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
  }
  return unused;
}

int main(void) {
  pthread_t threads[6];
  for (int i = 0; i < 6; ++i) pthread_create(&threads[i], NULL, i % 2 ? produce : consume, NULL);
  for (int i = 0; i < 6; ++i) pthread_join(threads[i], NULL);
}
