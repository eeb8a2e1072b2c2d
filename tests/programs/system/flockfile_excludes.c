#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static FILE* log_file;

static void* other(void* unused) {
  fputs("X", log_file);  // POSIX: behaves as if it called flockfile
  return unused;
}

int main(void) {
  pthread_t thread;
  static char text[16];
  log_file = fmemopen(text, sizeof text, "w");
  pthread_create(&thread, NULL, other, NULL);
  flockfile(log_file);
  fputs("a", log_file);
  fputs("b", log_file);
  funlockfile(log_file);
  pthread_join(thread, NULL);
  fclose(log_file);
  assert(strstr(text, "ab") != NULL);
}
