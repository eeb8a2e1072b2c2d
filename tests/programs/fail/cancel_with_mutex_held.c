// fails: deadlock
// says: held by thread 1
// cause: Missing unlock
// checked: false
// reduces to: 1 thread, 0 calls
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static int jobs;

static void unlock(void* lock) { pthread_mutex_unlock(lock); }

static void* work(void* unused) {
  for (;;) {
    pthread_testcancel();
    pthread_mutex_lock(&mutex);
#ifdef FIXED
    pthread_cleanup_push(unlock, &mutex);
#endif
    while (jobs == 0) pthread_cond_wait(&has_work, &mutex);  // critical
    --jobs;
#ifdef FIXED
    pthread_cleanup_pop(0);
#endif
    unlock(&mutex);
  }
  return unused;
}

int main(void) {
  pthread_t worker;
  pthread_create(&worker, NULL, work, NULL);
  pthread_cancel(worker);
  pthread_join(worker, NULL);
  pthread_mutex_lock(&mutex);  // fails here, critical
  assert(jobs == 0);
}
