// The flag is set before the fortified copy.
// fails: assertion

#ifndef UNFORTIFIED
#define _FORTIFY_SOURCE 2  // as a project's config.h may
#endif
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

char buffer[24];
char* shared = buffer;
static atomic_int is_ready;

static void* publish(void* message) {
  char* to = shared;
#ifndef FIXED
  is_ready = 1;
#endif
  memcpy(to, message, sizeof buffer);
#ifdef FIXED
  is_ready = 1;
#endif
  return 0;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, publish, "a message of some length");
  if (is_ready) assert(buffer[0] == 'a');
  pthread_join(thread, 0);
}
