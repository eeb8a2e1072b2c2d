// libraries: -D_FORTIFY_SOURCE=2
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

static int ends[2];
static volatile size_t wanted = 4;

static void* reader(void* unused) {
  char text[16];
  assert(recv(ends[0], text, wanted, 0) == 4);  // becomes __recv_chk
  return unused;
}

int main(void) {
  pthread_t thread;
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  pthread_create(&thread, NULL, reader, NULL);
  send(ends[1], "ping", 4, 0);
  return pthread_join(thread, NULL);
}
