#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

static int signals;

static void* waiter(void* unused) {
  struct signalfd_siginfo info;
  return read(signals, &info, sizeof info) == sizeof info ? unused : &signals;
}

int main(void) {
  pthread_t thread;
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &set, NULL);
  signals = signalfd(-1, &set, 0);
  pthread_create(&thread, NULL, waiter, NULL);
  if (sigqueue(getpid(), SIGUSR1, (union sigval){0}) != 0) return 1;
  return pthread_join(thread, NULL);
}
