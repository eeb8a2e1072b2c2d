// A correct loop whose progress is in the low half of a 16-byte atomic.
#define _GNU_SOURCE
#include <pthread.h>

static unsigned __int128 ticket;

static void* draw(void* unused) {
  while (__atomic_fetch_add(&ticket, 1, __ATOMIC_SEQ_CST) < 100000) {
  }
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, draw, NULL);
  return pthread_join(thread, NULL);
}
