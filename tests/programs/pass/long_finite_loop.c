// Loops that change nothing in memory for a long time, and then end, are no livelock, and no
// timeout fires on them.
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>

static atomic_int one = 1;
static sem_t done;

static void* count(void* unused) {
  long sum = 0;
  for (int i = 0; i < 30000; ++i) sum += one;
  for (int i = 0; i < 5000; ++i) sched_yield();
  assert(sum == 30000);
  sem_post(&done);
  return unused;
}

int main(void) {
  sem_init(&done, 0, 0);
  pthread_t thread;
  pthread_create(&thread, NULL, count, NULL);
  const struct timespec deadline = {time(NULL) + 2, 0};
  assert(sem_timedwait(&done, &deadline) == 0);
  pthread_join(thread, NULL);
}
