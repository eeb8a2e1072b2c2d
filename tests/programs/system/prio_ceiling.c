#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t mutex;

static void* work(void* unused) {
  if (pthread_mutex_lock(&mutex) == 0) pthread_mutex_unlock(&mutex);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_PROTECT);
  pthread_mutex_init(&mutex, &attributes);
  pthread_create(&thread, NULL, work, NULL);
  return pthread_join(thread, NULL);
}
