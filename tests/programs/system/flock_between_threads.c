#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <unistd.h>

static int count;

static void* add(void* unused) {
  const int file = open("/proc/self/exe", O_RDONLY);
  flock(file, LOCK_EX);
  ++count;
  close(file);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, add, NULL);
  add(NULL);
  return pthread_join(thread, NULL);
}
