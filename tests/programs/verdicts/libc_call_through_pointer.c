// What strcpy writes is not seen, however it is called.
// gap: library_calls

#include <assert.h>
#include <pthread.h>
#include <string.h>

char name[16] = "old";
char* (*copy_name)(char*, const char*) = strcpy;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void* writer(void* unused) {
#ifdef FIXED
  pthread_mutex_lock(&mutex);
#endif
#ifdef BY_HAND
  name[0] = 'n';
#else
  copy_name(name, "new");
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
