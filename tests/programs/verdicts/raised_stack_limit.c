// The main thread's stack grows up to the limit that the program has set.
// runs: 5

#include <assert.h>
#include <pthread.h>
#include <sys/resource.h>

static int descend(int depth) {
  volatile char frame[4000];
  frame[0] = 1;
  return depth == 0 ? 0 : descend(depth - 1) + frame[0];
}

static void* work(void* p) { return p; }

int main(void) {
  struct rlimit limit;
  getrlimit(RLIMIT_STACK, &limit);
  limit.rlim_cur = 64 << 20;
  assert(setrlimit(RLIMIT_STACK, &limit) == 0);
  pthread_t thread;
  pthread_create(&thread, 0, work, 0);
  assert(descend(8000) == 8000);
  pthread_join(thread, 0);
}
