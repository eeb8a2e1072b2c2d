#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <sys/select.h>
#include <unistd.h>

static int ends[2];

static void* writer(void* unused) {
  usleep(300000);
  assert(write(ends[1], "x", 1) == 1);
  return unused;
}

int main(void) {
  pthread_t thread;
  fd_set reads;
  struct timeval left = {.tv_sec = 2};
  assert(pipe(ends) == 0);
  pthread_create(&thread, NULL, writer, NULL);
  FD_ZERO(&reads);
  FD_SET(ends[0], &reads);
  assert(select(ends[0] + 1, &reads, NULL, NULL, &left) == 1);
  assert(left.tv_sec < 2);  // Linux leaves the time not slept
  return pthread_join(thread, NULL);
}
