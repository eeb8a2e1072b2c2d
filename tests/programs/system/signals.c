// Handlers, masks, timers, and what a signal does to each kind of wait.
#define _GNU_SOURCE
#include <poll.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/time.h>

#include "transcript.h"

static atomic_int handled;
static atomic_int value;
static int ends[2];

static void count(int signal, siginfo_t* info, void* context) {
  value = info->si_value.sival_int;
  ++handled;
}

static void handle(int signal, int flags) {
  sigaction(signal, &(struct sigaction){.sa_sigaction = count, .sa_flags = SA_SIGINFO | flags},
            NULL);
  handled = 0;
}

static sigset_t only(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

static void queueing(void) {
  for (int signal = SIGUSR1; signal <= SIGRTMIN; signal += SIGRTMIN - SIGUSR1) {
    sigset_t set = only(signal);
    handle(signal, 0);
    sigprocmask(SIG_BLOCK, &set, NULL);
    for (int i = 1; i <= 3; ++i) sigqueue(getpid(), signal, (union sigval){i});
    sigpending(&set);
    SHOW(sigismember(&set, signal));
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    SHOW(handled * 10 + value);
  }
  handle(SIGUSR2, SA_RESETHAND);
  SHOW(raise(SIGUSR2) + handled);
  SHOW(signal(SIGUSR2, SIG_IGN) == SIG_DFL);
  SHOW(raise(SIGUSR2));
  SHOW(signal(SIGKILL, SIG_IGN));
}

static void tick_every(int microseconds) { ualarm(microseconds, microseconds); }

static void interrupted_calls(void) {
  char byte = 0;
  sem_t empty;
  sem_init(&empty, 0, 0);
  SHOW(pipe(ends));
  handle(SIGALRM, 0);
  tick_every(3000);
  SHOW(read(ends[0], &byte, 1));
  SHOW(sem_wait(&empty));
  SHOW(pause());
  handle(SIGALRM, SA_RESTART);
  SHOW(poll(NULL, 0, -1));
  struct timespec left = {5};
  SHOW(nanosleep(&left, &left));
  SHOW(left.tv_sec);
  tick_every(0);
  SHOW(alarm(7) + alarm(0));
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static int is_set;

static void* wait_in_every_way(void* unused) {
  char byte = 0;
  const long size = read(ends[0], &byte, 1);
  pthread_mutex_lock(&mutex);
  while (!is_set) pthread_cond_wait(&changed, &mutex);
  pthread_mutex_unlock(&mutex);
  pthread_barrier_wait(&barrier);
  return (void*)size;
}

static void waits_that_go_on(void) {
  handle(SIGRTMIN, SA_RESTART);
  pthread_barrier_init(&barrier, NULL, 2);
  const pthread_t thread = start(wait_in_every_way, NULL);
  pthread_kill(thread, SIGRTMIN);
  SHOW(write(ends[1], "x", 1));
  pthread_kill(thread, SIGRTMIN);
  pthread_mutex_lock(&mutex);
  is_set = 1;
  pthread_kill(thread, SIGRTMIN);
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  pthread_kill(thread, SIGRTMIN);
  while (handled < 4) sched_yield();
  pthread_barrier_wait(&barrier);
  SHOW(finish(thread));
}

static void* take_one(void* set) {
  int signal = 0;
  sigwait(set, &signal);
  return (void*)(long)signal;
}

static void synchronous_waits(void) {
  sigset_t set = only(SIGUSR1);
  sigset_t usual;
  handle(SIGUSR1, 0);
  pthread_sigmask(SIG_BLOCK, &set, &usual);
  const pthread_t thread = start(take_one, &set);
  kill(getpid(), SIGUSR1);
  SHOW(finish(thread));
  SHOW(sigtimedwait(&set, NULL, &(struct timespec){0, 2000000}));

  timer_t timer;
  struct sigevent event = {
      .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1, .sigev_value = {42}};
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  const struct itimerspec soon = {.it_value.tv_nsec = 5000000};
  timer_settime(timer, 0, &soon, NULL);
  struct signalfd_siginfo info;
  SHOW(read(signalfd(-1, &set, 0), &info, sizeof info));
  SHOW(info.ssi_int);
  timer_settime(timer, 0, &soon, NULL);
  SHOW(sigsuspend(&usual));
  raise(SIGUSR1);
  SHOW(ppoll(NULL, 0, NULL, &usual));
  SHOW(handled);
  SHOW(timer_delete(timer));
}

static sigjmp_buf recovery;
static void recover(int signal) { siglongjmp(recovery, signal); }

static void faults(void) {
  volatile char* page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGSEGV, recover);
  if (SHOW(sigsetjmp(recovery, 1)) == 0) *page = 1;
  close(ends[0]);
  handle(SIGPIPE, 0);
  SHOW(write(ends[1], "x", 1));
  SHOW(handled);
}

int main(void) {
  queueing();
  interrupted_calls();
  waits_that_go_on();
  synchronous_waits();
  faults();
}
