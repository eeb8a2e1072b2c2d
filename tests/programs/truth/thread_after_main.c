// The thread may run at any time before the process has ended.
#include <assert.h>
#include <pthread.h>

static void* work(void* job) {
  assert(job != 0);
  return job;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, work, 0);
}
