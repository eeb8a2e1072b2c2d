// The conflict lies far inside one wide access.
#include <assert.h>
#include <pthread.h>
#include <string.h>

static long buffer[128];

static void* read_twice(void* unused) {
  const long first = *(volatile long*)&buffer[100];
  assert(first == *(volatile long*)&buffer[100]);
  return unused;
}

static void* fill(void* unused) {
  memset(buffer, 1, sizeof buffer);
  return unused;
}

int main(void) {
  pthread_t reader, writer;
  pthread_create(&reader, 0, read_twice, 0);
  pthread_create(&writer, 0, fill, 0);
  pthread_join(reader, 0);
  pthread_join(writer, 0);
}
