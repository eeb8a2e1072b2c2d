// runs: 10
// A thread that yields for longer than a presumed livelock takes, and then ends.
#include <pthread.h>
#include <sched.h>

static void* dawdle(void* unused) {
  for (int i = 0; i < 500000; ++i) sched_yield();
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, dawdle, NULL);
  pthread_join(thread, NULL);
}
