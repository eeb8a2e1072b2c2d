#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <sys/uio.h>
#include <unistd.h>

static int ends[2];
static char body[100000];

static void* reader(void* unused) {
  char part[4096];
  while (read(ends[0], part, sizeof part) > 0) {
  }
  return unused;
}

int main(void) {
  pthread_t thread;
  struct iovec parts[] = {{"head", 4}, {body, sizeof body}};
  assert(pipe(ends) == 0);
  pthread_create(&thread, NULL, reader, NULL);
  assert(writev(ends[1], parts, 2) == 4 + sizeof body);
  close(ends[1]);
  return pthread_join(thread, NULL);
}
