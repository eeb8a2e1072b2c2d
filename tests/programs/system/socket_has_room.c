#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

static int ends[2];

static void* writer(void* unused) {
  for (int i = 0; i < 100; ++i) assert(write(ends[1], "x", 1) == 1);  // Linux takes about 278
  return unused;
}

int main(void) {
  pthread_t thread;
  char text[100];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  pthread_create(&thread, NULL, writer, NULL);
  pthread_join(thread, NULL);
  assert(read(ends[0], text, sizeof text) == 100);
}
