#include <assert.h>
#include <pthread.h>
#include <time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static int ready;

static void* setter(void* unused) {
  pthread_mutex_lock(&mutex);
  ready = 1;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_condattr_t attributes;
  struct timespec deadline;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(&changed, &attributes);
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  deadline.tv_sec += 60;
  pthread_mutex_lock(&mutex);
  pthread_create(&thread, NULL, setter, NULL);
  while (!ready) assert(pthread_cond_timedwait(&changed, &mutex, &deadline) == 0);
  pthread_mutex_unlock(&mutex);
  return pthread_join(thread, NULL);
}
