// fails: deadlock
#define _GNU_SOURCE
#include <sys/wait.h>

#include "transcript.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void* use_lock(void* unused) {
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
  return unused;
}

int main(void) {
  const pthread_t thread = start(use_lock, NULL);
  if (fork() == 0) _exit(use_lock(NULL) != NULL);
  wait(NULL);
  finish(thread);
}
