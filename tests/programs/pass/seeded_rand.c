// rand() gives the sequence of its seed, on whichever thread it is drawn.
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static long sum;

static void* draw(void* unused) {
  for (int i = 0; i < 4; ++i) {
    pthread_mutex_lock(&mutex);
    sum += rand();
    pthread_mutex_unlock(&mutex);
  }
  return unused;
}

int main(void) {
  srand(7);
  pthread_t thread;
  pthread_create(&thread, NULL, draw, NULL);
  draw(NULL);
  pthread_join(thread, NULL);
  srand(7);
  for (int i = 0; i < 8; ++i) sum -= rand();
  assert(sum == 0);
}
