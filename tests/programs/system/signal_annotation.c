#define _GNU_SOURCE
#include <pthread.h>
#include <sanitizer/tsan_interface.h>

static int condition, statistics;

static void* signaller(void* unused) {
  __tsan_mutex_pre_signal(&condition, 0);
  ++statistics;  // ThreadSanitizer ignores what lies between these two
  __tsan_mutex_post_signal(&condition, 0);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, signaller, NULL);
  signaller(NULL);
  return pthread_join(thread, NULL);
}
