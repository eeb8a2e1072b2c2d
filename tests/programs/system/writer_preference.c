// fails: deadlock
#define _GNU_SOURCE
#include <pthread.h>
#include <unistd.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void* writer(void* unused) {
  pthread_rwlock_wrlock(&lock);
  pthread_rwlock_unlock(&lock);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_rwlock_rdlock(&lock);
  pthread_create(&thread, NULL, writer, NULL);
  usleep(100000);
  pthread_rwlock_rdlock(&lock);  // the bug: waits behind the writer, who waits for the first lock
  pthread_rwlock_unlock(&lock);
  pthread_rwlock_unlock(&lock);
  return pthread_join(thread, NULL);
}
