// fails: deadlock
// says: waits for a signal
// reduces to: 1 thread, 0 calls, 2 preemptions
// cause: Lost wake-up
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t is_told;

static void tell(int signal) { is_told = signal; }

static void* wait_until_told(void* unused) {
#ifdef FIXED
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &usual);
  while (!is_told) sigsuspend(&usual);
#else
  while (!is_told)  // critical
    pause();        // fails here, critical
#endif
  return unused;
}

int main(void) {
  signal(SIGUSR1, tell);
  pthread_t waiter;
  pthread_create(&waiter, NULL, wait_until_told, NULL);
  pthread_kill(waiter, SIGUSR1);  // critical
  pthread_join(waiter, NULL);
}
