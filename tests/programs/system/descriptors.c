#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/uio.h>

#include "transcript.h"

static int ends[2];

static void* drain(void* unused) {
  char part[5000];
  long total = 0;
  for (long size; (size = read(ends[0], part, sizeof part)) > 0;) total += size;
  return (void*)total;
}

static void pipes(void) {
  static char large[200000];
  SHOW(pipe2(ends, O_NONBLOCK));
  SHOW(read(ends[0], large, 1));
  SHOW(write(ends[1], large, sizeof large));
  SHOW(write(ends[1], large, 1));
  fcntl(ends[0], F_SETFL, 0);
  fcntl(ends[1], F_SETFL, 0);
  const pthread_t reader = start(drain, NULL);
  SHOW(write(ends[1], large, sizeof large));
  const int copy = dup3(ends[1], 40, O_CLOEXEC);
  close(ends[1]);
  SHOW(write(copy, "x", 1));
  close(copy);
  SHOW(finish(reader));
  SHOW(write(copy, "x", 1));
  close(ends[0]);
}

static void* write_to_fifo(void* unused) {
  FILE* fifo = fopen("fifo", "w");
  fputs("through the fifo\n", fifo);
  fclose(fifo);
  return unused;
}

static void fifos(void) {
  SHOW(mkfifo("fifo", 0600));
  SHOW(open("fifo", O_WRONLY | O_NONBLOCK));
  const pthread_t writer = start(write_to_fifo, NULL);
  char line[32];
  FILE* fifo = fopen("fifo", "r");
  while (fgets(line, sizeof line, fifo) != NULL) fputs(line, stdout);
  fclose(fifo);
  finish(writer);
  SHOW(unlink("fifo"));
}

static void epoll_modes(void) {
  const int set = epoll_create1(0);
  const int bell = eventfd(0, EFD_SEMAPHORE);
  struct epoll_event event = {EPOLLIN | EPOLLET, {.u32 = 7}};
  epoll_ctl(set, EPOLL_CTL_ADD, bell, &event);
  eventfd_write(bell, 2);
  SHOW(epoll_wait(set, &event, 1, 5));
  SHOW(epoll_wait(set, &event, 1, 5));
  event.events = EPOLLIN | EPOLLONESHOT;
  for (int round = 0; round < 2; ++round) {
    epoll_ctl(set, EPOLL_CTL_MOD, bell, &(struct epoll_event){EPOLLIN | EPOLLONESHOT});
    SHOW(epoll_wait(set, &event, 1, -1));
    SHOW(epoll_wait(set, &event, 1, 0));
  }
  eventfd_t count = 0;
  SHOW(eventfd_read(bell, &count) + count);
  SHOW(epoll_wait(set, &event, 0, 0));
  close(bell);
  close(set);
}

static void* set_timer(void* timer) {
  const struct itimerspec setting = {{0, 2000000}, {0, 10000000}};
  return (void*)(long)timerfd_settime((int)(long)timer, 0, &setting, NULL);
}

static void timers(void) {
  const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  const long before = milliseconds();
  const pthread_t setter = start(set_timer, (void*)(long)timer);
  SHOW(poll(&(struct pollfd){timer, POLLIN}, 1, -1));
  SHOW(milliseconds() - before >= 10);
  usleep(10000);
  uint64_t count = 0;
  SHOW(read(timer, &count, sizeof count));
  SHOW(count >= 6);
  SHOW(read(timer, &count, 1));
  finish(setter);
  timerfd_settime(timer, 0, &(struct itimerspec){0}, NULL);
  fd_set reads;
  FD_ZERO(&reads);
  FD_SET(timer, &reads);
  SHOW(select(timer + 1, &reads, NULL, NULL, &(struct timeval){0, 5000}));
  SHOW(FD_ISSET(timer, &reads));
  close(timer);
}

static int guarded;

static void* lock_whole_file(void* unused) {
  const int file = open("lock", O_RDWR);
  fcntl(file, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK});
  ++guarded;
  close(file);
  return unused;
}

static void locks(void) {
  const int one = open("lock", O_RDWR | O_CREAT, 0600);
  const int other = open("lock", O_RDWR);
  SHOW(flock(one, LOCK_SH));
  SHOW(flock(other, LOCK_EX | LOCK_NB));
  const pthread_t threads[] = {start(lock_whole_file, NULL), start(lock_whole_file, NULL)};
  SHOW(finish(threads[0]) + finish(threads[1]));
  SHOW(guarded);
  unlink("lock");
}

int main(void) {
  pipes();
  fifos();
  epoll_modes();
  timers();
  locks();
}
