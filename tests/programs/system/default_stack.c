#define _GNU_SOURCE
#include <pthread.h>
#include <string.h>

static void* deep(void* unused) {
  volatile char large[12 << 20];
  for (int at = sizeof large - 1; at >= 0; at -= 4096) large[at] = 1;
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 32 << 20);
  pthread_setattr_default_np(&attributes);  // the only way to give a std::thread a larger stack
  pthread_create(&thread, NULL, deep, NULL);
  return pthread_join(thread, NULL);
}
