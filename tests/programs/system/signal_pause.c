// fails: livelock
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int held, stop;

static void hold(int number) {
  (void)number;
#ifndef FIXED
  held = 1;
#endif
  while (held) sleep(1);
}

static void* work(void* unused) {
  while (!stop) sleep(1);
  return unused;
}

int main(void) {
  signal(SIGUSR1, hold);
  pthread_t worker;
  pthread_create(&worker, 0, work, 0);
#ifdef FIXED
  held = 1;
#endif
  pthread_kill(worker, SIGUSR1);
  held = 0;
  stop = 1;
  pthread_join(worker, 0);
}
