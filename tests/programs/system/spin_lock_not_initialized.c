// fails: deadlock
#define _GNU_SOURCE
#include <pthread.h>

static pthread_spinlock_t lock;  // the bug: no pthread_spin_init, and on x86-64 zero means locked

static void* work(void* unused) {
  pthread_spin_lock(&lock);
  pthread_spin_unlock(&lock);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  return pthread_join(thread, NULL);
}
