// Three megabytes of stack, on a new thread and on the main one.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_int bottoms;

static int descend(int depth) {
  volatile char frame[32 * 1024];
  frame[0] = 1;
  if (depth == 0) return ++bottoms > 0;
  return descend(depth - 1) + frame[0];
}

static void* work(void* unused) {
  assert(descend(96) == 97);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  work(NULL);
  pthread_join(thread, NULL);
}
