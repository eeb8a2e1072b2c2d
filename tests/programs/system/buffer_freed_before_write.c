// fails: memory
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static int ends[2];

static void* sender(void* message) {
  assert(write(ends[1], message, 8) == 8);
  return NULL;
}

int main(void) {
  pthread_t thread;
  char* message = calloc(8, 1);
  assert(pipe(ends) == 0);
  pthread_create(&thread, NULL, sender, message);
  free(message);  // the bug: the sender may not have written it yet
  return pthread_join(thread, NULL);
}
