// fails: assertion
// reduces to: 1 thread, 0 calls, 1 preemption
// An equal address is taken for the same block, though that was freed and allocated again.
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int* current;

static void* replace(void* unused) {
  pthread_mutex_lock(&mutex);
  const int version = *current;
  free(current);  // critical
  current = malloc(200);
  *current = version + 1;
  pthread_mutex_unlock(&mutex);
  return unused;
}

int main(void) {
  current = calloc(1, 200);
  pthread_t thread;
  pthread_create(&thread, NULL, replace, NULL);
  pthread_mutex_lock(&mutex);
  const int* seen = current;
  const int version = *current;  // critical
#ifndef FIXED
  pthread_mutex_unlock(&mutex);
  pthread_mutex_lock(&mutex);
#endif
  if (current == seen) assert(*current == version);  // fails here
  pthread_mutex_unlock(&mutex);
  pthread_join(thread, NULL);
}
