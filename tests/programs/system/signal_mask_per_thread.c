#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static void* writer(void* unused) {
  int ends[2];
  assert(pipe(ends) == 0);
  close(ends[0]);
  assert(write(ends[1], "x", 1) == -1 && errno == EPIPE);  // SIGPIPE is blocked in this thread
  return unused;
}

int main(void) {
  pthread_t thread;
  sigset_t all, old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);  // the usual way to start a library's thread
  pthread_create(&thread, NULL, writer, NULL);
  pthread_sigmask(SIG_SETMASK, &old, NULL);
  return pthread_join(thread, NULL);
}
