#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>

static FILE* stream;
static size_t written;

static ssize_t count(void* cookie, const char* bytes, size_t size) {
  written += size;  // under the FILE's own lock
  return size;
}

static void* say(void* unused) {
  fputs("line\n", stream);
  fflush(stream);
  return unused;
}

int main(void) {
  pthread_t thread;
  stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = count});
  pthread_create(&thread, NULL, say, NULL);
  say(NULL);
  return pthread_join(thread, NULL);
}
