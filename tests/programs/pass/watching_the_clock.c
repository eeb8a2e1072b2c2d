// runs: 200
// A thread that waits for the time by looking at it, and one that works until it is told to stop.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

static atomic_int stop;
static atomic_long done;

static void* work(void* unused) {
  while (!stop) ++done;
  return unused;
}

int main(void) {
  const time_t start = time(NULL);
  while (time(NULL) < start + 600) usleep(1000);
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  usleep(50000);
  stop = 1;
  pthread_join(thread, NULL);
  assert(done > 0);
}
