// fails: race
// libraries: -D_FORTIFY_SOURCE=2
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static char* shared;
char mine[64];

static void* publish(void* message) {
  memcpy(shared, message, 24);
  return NULL;
}

int main(void) {
  pthread_t thread;
  shared = calloc(24, 1);
  pthread_create(&thread, NULL, publish, "a message of some length");
  memcpy(mine, shared, 24);  // the bug: no lock
  return pthread_join(thread, NULL);
}
