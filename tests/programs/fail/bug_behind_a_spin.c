// fails: deadlock
// reduces to: 1 thread, 0 calls, 1 preemption
// The waiter spins 10,000 times and only then takes the slow path, which has the fault.
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

static atomic_int ready;
static atomic_int sleeping;
static sem_t wake;

static void* announce(void* unused) {
  ready = 1;  // critical
  if (sleeping) sem_post(&wake);
  return unused;
}

int main(void) {
  sem_init(&wake, 0, 0);
  pthread_t thread;
  pthread_create(&thread, NULL, announce, NULL);
  int spins = 0;
  while (spins < 10000 && !ready) ++spins;  // critical
  if (spins == 10000) {
    sleeping = 1;  // critical
#ifdef FIXED
    if (!ready) sem_wait(&wake);
#else
    sem_wait(&wake);  // fails here
#endif
  }
  pthread_join(thread, NULL);
}
