#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <unistd.h>

static void* idle(void* unused) { return unused; }

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, idle, NULL);
  assert(setgid(getgid()) == 0);
  return pthread_join(thread, NULL);
}
