// A correct program that asks for more than the heap holds. Only one page is touched.
#include <pthread.h>
#include <stdlib.h>

static char* volatile arena;
static void* work(void* p) {
  arena[0] = 1;
  return p;
}

int main(void) {
  arena = malloc(17L << 30);
  pthread_t thread;
  pthread_create(&thread, 0, work, 0);
  pthread_join(thread, 0);
  free(arena);
}
