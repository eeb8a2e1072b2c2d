// fails: assertion
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <sys/auxv.h>

static void* idle(void* unused) { return unused; }

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, idle, NULL);
  pthread_join(thread, NULL);
  assert(*(unsigned char*)getauxval(AT_RANDOM) < 128);
}
