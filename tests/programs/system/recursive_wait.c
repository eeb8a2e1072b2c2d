// fails: deadlock
#define _GNU_SOURCE
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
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
  pthread_mutex_lock(&mutex);
  pthread_mutex_lock(&mutex);
  pthread_create(&thread, NULL, setter, NULL);
  while (!ready) pthread_cond_wait(&changed, &mutex);  // the bug: gives up only one of two locks
  pthread_mutex_unlock(&mutex);
  pthread_mutex_unlock(&mutex);
  return pthread_join(thread, NULL);
}
