#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

static int set;

static void* loop(void* unused) {
  struct epoll_event event;
  assert(epoll_pwait2(set, &event, 1, NULL, NULL) == 1);  // glibc 2.35; libevent 2.2 prefers it
  return unused;
}

int main(void) {
  pthread_t thread;
  const int wake = eventfd(0, 0);
  set = epoll_create1(0);
  epoll_ctl(set, EPOLL_CTL_ADD, wake, &(struct epoll_event){EPOLLIN});
  pthread_create(&thread, NULL, loop, NULL);
  eventfd_write(wake, 1);
  return pthread_join(thread, NULL);
}
