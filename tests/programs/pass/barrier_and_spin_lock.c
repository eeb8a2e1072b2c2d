// Each round of a barrier has one serial thread, and a pthread spin lock excludes.
#include <assert.h>
#include <errno.h>
#include <pthread.h>

enum { THREADS = 3, ROUNDS = 3 };
static pthread_barrier_t barrier;
static pthread_spinlock_t lock;
static int arrivals;
static int serial_threads;

static void* work(void* unused) {
  for (int round = 1; round <= ROUNDS; ++round) {
    if (pthread_spin_trylock(&lock) == EBUSY) pthread_spin_lock(&lock);
    ++arrivals;
    pthread_spin_unlock(&lock);
    const int role = pthread_barrier_wait(&barrier);
    if (role == PTHREAD_BARRIER_SERIAL_THREAD) ++serial_threads;
    assert(arrivals == round * THREADS);
    pthread_barrier_wait(&barrier);
  }
  return unused;
}

int main(void) {
  pthread_t threads[THREADS];
  pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
  pthread_barrier_init(&barrier, NULL, THREADS);
  for (int i = 0; i < THREADS; ++i) pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < THREADS; ++i) pthread_join(threads[i], NULL);
  assert(serial_threads == ROUNDS && pthread_barrier_destroy(&barrier) == 0);
}
