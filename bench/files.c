// Two threads, and one line that is written to the file of the first argument, if there is one.
// With a second argument, the file is removed again.

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_int count;

static void* add(void* unused) {
  ++count;
  return unused;
}

int main(int argc, char** argv) {
  pthread_t thread;
  pthread_create(&thread, NULL, add, NULL);
  add(NULL);
  pthread_join(thread, NULL);
  if (argc == 1) return 0;
  FILE* file = fopen(argv[1], "w");
  if (file == NULL || fputs("a line\n", file) < 0 || fclose(file) != 0) return 1;
  return argc > 2 ? remove(argv[1]) : 0;
}
