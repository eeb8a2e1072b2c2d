// Key destructors run for each thread, again if they set a value, and `once` runs once.
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static pthread_key_t key;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static int initializations;
static atomic_int destructions;

static void destroy(void* value) {
  int* lives = value;
  ++destructions;
  if (--*lives > 0) {
    pthread_setspecific(key, lives);
  } else {
    free(lives);
  }
}

static void initialize(void) {
  ++initializations;
  pthread_key_create(&key, destroy);
}

static void* work(void* code) {
  pthread_once(&once, initialize);
  assert(pthread_getspecific(key) == NULL);
  int* lives = malloc(sizeof *lives);
  *lives = 2;
  errno = *(int*)code;
  pthread_setspecific(key, lives);
  assert(initializations == 1 && pthread_getspecific(key) == lives && errno == *(int*)code);
  return NULL;
}

int main(void) {
  int codes[] = {EAGAIN, EBUSY, EINTR};
  for (int round = 0; round < 2; ++round) {
    pthread_t threads[3];
    for (int i = 0; i < 3; ++i) pthread_create(&threads[i], NULL, work, &codes[i]);
    for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
  }
  assert(destructions == 12);
}
