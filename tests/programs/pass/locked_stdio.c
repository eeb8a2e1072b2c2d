// A thread may be preempted while it holds a stream's lock.
#include <assert.h>
#include <pthread.h>
#include <stdio.h>

static int lines;

static void* print(void* name) {
  flockfile(stdout);
  printf("%d ", ++lines);
  puts(name);
  funlockfile(stdout);
  return NULL;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, print, "second");
  print("first");
  pthread_join(thread, NULL);
  assert(lines == 2);
}
