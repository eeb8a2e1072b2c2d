// Readers share a read-write lock, and a writer has it alone.
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <time.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t both_reading;
static int left;
static int right;

static void* work(void* unused) {
  pthread_rwlock_rdlock(&lock);
  assert(pthread_rwlock_trywrlock(&lock) == EBUSY);
  const struct timespec soon = {time(NULL) + 1, 0};
  assert(pthread_rwlock_timedwrlock(&lock, &soon) == ETIMEDOUT);
  pthread_barrier_wait(&both_reading);
  pthread_rwlock_unlock(&lock);
  for (int i = 0; i < 3; ++i) {
    pthread_rwlock_wrlock(&lock);
    assert(pthread_rwlock_rdlock(&lock) == EDEADLK && pthread_rwlock_tryrdlock(&lock) == EBUSY);
    ++left;
    ++right;
    pthread_rwlock_unlock(&lock);
    pthread_rwlock_rdlock(&lock);
    assert(left == right);
    pthread_rwlock_unlock(&lock);
  }
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_barrier_init(&both_reading, NULL, 2);
  pthread_create(&thread, NULL, work, NULL);
  work(NULL);
  pthread_join(thread, NULL);
  assert(left == 6 && pthread_rwlock_destroy(&lock) == 0);
}
