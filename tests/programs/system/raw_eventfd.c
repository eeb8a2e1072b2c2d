// fails: deadlock
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

static int bell;
static atomic_int ready, sleeping;

static void* produce(void* unused) {
  ready = 1;
  if (sleeping) eventfd_write(bell, 1);
  return unused;
}

int main(void) {
#ifdef LIBC
  bell = eventfd(0, 0);
#else
  bell = (int)syscall(SYS_eventfd2, 0, 0);
#endif
  const int set = epoll_create1(0);
  struct epoll_event event = {.events = EPOLLIN};
  epoll_ctl(set, EPOLL_CTL_ADD, bell, &event);
  pthread_t producer;
  pthread_create(&producer, 0, produce, 0);
#ifdef FIXED
  sleeping = 1;
#endif
  if (!ready) {
    sleeping = 1;
    epoll_wait(set, &event, 1, -1);
  }
  pthread_join(producer, 0);
}
