#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <sys/socket.h>

static int ends[2], payload;

static void* reader(void* unused) {
  char byte;
  recv(ends[0], &byte, 1, 0);
  assert(payload == 7);
  return unused;
}

int main(void) {
  pthread_t thread;
  socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
  pthread_create(&thread, NULL, reader, NULL);
  payload = 7;
  sendto(ends[1], "x", 1, 0, NULL, 0);
  return pthread_join(thread, NULL);
}
