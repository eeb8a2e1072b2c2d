// GCC turns the sprintf into a store, and Clang into a copy.
// fails: assertion
// twin: proof

#include <assert.h>
#include <pthread.h>
#include <stdio.h>

char name[16] = "old";
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void* writer(void* unused) {
#ifdef FIXED
  pthread_mutex_lock(&mutex);
#endif
#ifdef BY_HAND
  name[0] = 'n';
#else
  sprintf(name, "new");
#endif
#ifdef FIXED
  pthread_mutex_unlock(&mutex);
#endif
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, writer, 0);
  pthread_mutex_lock(&mutex);
  const char first = *(volatile char*)name;
  assert(first == *(volatile char*)name);
  pthread_mutex_unlock(&mutex);
  pthread_join(thread, 0);
}
