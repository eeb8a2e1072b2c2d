// fails: exit
// says: status 3
// reduces to: 2 threads, 0 calls, 1 preemption
// The only contended accesses are inside memcpy and memset.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static char record[32];
static volatile size_t half = 16;  // or the compiler merges the two fills
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void* fill(void* unused) {
  pthread_mutex_lock(&mutex);
  memset(record, 1, half);       // critical
  memset(record + 16, 1, half);  // critical
  pthread_mutex_unlock(&mutex);
  return unused;
}

static void* check(void* unused) {
  char copy[32];
#ifdef FIXED
  pthread_mutex_lock(&mutex);
#endif
  memcpy(copy, record, 2 * half);                 // critical
  if (memcmp(copy, copy + 16, 16) != 0) exit(3);  // fails here
#ifdef FIXED
  pthread_mutex_unlock(&mutex);
#endif
  return unused;
}

int main(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, i % 2 ? fill : check, NULL);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
}
