#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

static int set, ends[2];

static void* loop(void* unused) {
  struct epoll_event event;
  assert(epoll_wait(set, &event, 1, -1) == 1);
  assert(*(int*)event.data.ptr == 7);
  return unused;
}

int main(void) {
  pthread_t thread;
  set = epoll_create1(0);
  assert(pipe(ends) == 0 && write(ends[1], "x", 1) == 1);
  pthread_create(&thread, NULL, loop, NULL);
  int* connection = malloc(sizeof *connection);
  *connection = 7;
  epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){EPOLLIN, {.ptr = connection}});
  return pthread_join(thread, NULL);
}
