// Pollers hold the mutex most of the time, and one counts its polls. The setter still gets its
// turn.
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int ready;
static long polls;

static void* poll_ready(void* counter) {
  for (int seen = 0; !seen;) {
    pthread_mutex_lock(&mutex);
    seen = ready;
    if (counter != NULL) ++*(long*)counter;
    pthread_mutex_unlock(&mutex);
  }
  return NULL;
}

int main(void) {
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) pthread_create(&threads[i], NULL, poll_ready, i == 0 ? &polls : NULL);
  usleep(10);
  pthread_mutex_lock(&mutex);
  ready = 1;
  pthread_mutex_unlock(&mutex);
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
}
