// epoll, poll and select wait for an eventfd that another thread writes, or for their timeout.
#include <assert.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <unistd.h>

static int requests;
static int replies;

static void* serve(void* unused) {
  const int set = epoll_create1(0);
  struct epoll_event event = {.events = EPOLLIN};
  epoll_ctl(set, EPOLL_CTL_ADD, requests, &event);
  for (int served = 0; served < 2; ++served) {
    assert(epoll_wait(set, &event, 1, -1) == 1);
    eventfd_t value = 0;
    eventfd_read(requests, &value);
    eventfd_write(replies, value + 1);
  }
  assert(epoll_wait(set, &event, 1, 60000) == 0);
  return unused;
}

int main(void) {
  requests = eventfd(0, 0);
  replies = eventfd(0, EFD_NONBLOCK);
  pthread_t thread;
  pthread_create(&thread, NULL, serve, NULL);
  struct pollfd entry = {.fd = replies, .events = POLLIN};
  assert(poll(&entry, 1, 3600000) == 0);
  eventfd_t value = 1;
  assert(write(requests, &value, sizeof value) == sizeof value);
  assert(poll(&entry, 1, 1000) == 1 && read(replies, &value, sizeof value) > 0 && value == 2);
  eventfd_write(requests, value);
  fd_set reads;
  FD_ZERO(&reads);
  FD_SET(replies, &reads);
  assert(select(replies + 1, &reads, NULL, NULL, NULL) == 1 && FD_ISSET(replies, &reads));
  pthread_join(thread, NULL);
}
