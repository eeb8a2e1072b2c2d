#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/time.h>

static int ends[2];

static void* reader(void* unused) {
  char byte;
  assert(recv(ends[0], &byte, 1, 0) == -1 && errno == EAGAIN);
  return unused;
}

int main(void) {
  pthread_t thread;
  struct timeval patience = {.tv_usec = 20000};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  pthread_create(&thread, NULL, reader, NULL);
  return pthread_join(thread, NULL);
}
