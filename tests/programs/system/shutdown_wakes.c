#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

static int ends[2];
static atomic_int done;

static void* reader(void* unused) {
  char byte;
  while (recv(ends[0], &byte, 1, 0) > 0) {
  }
  done = 1;
  return unused;
}

int main(void) {
  pthread_t thread;
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  pthread_create(&thread, NULL, reader, NULL);
  shutdown(ends[1], SHUT_WR);
  while (!done) sched_yield();
  return pthread_join(thread, NULL);
}
