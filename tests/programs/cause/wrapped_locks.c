// The threads have names, and the locks and the heap are reached through wrappers.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>

struct table {
  long size;
  pthread_mutex_t index_lock;
  pthread_mutex_t data_lock;
};

__attribute__((noinline)) static void* must_allocate(size_t size) {
  void* block = calloc(1, size);
  if (block == NULL) abort();
  return block;
}

__attribute__((noinline)) static void must_lock(pthread_mutex_t* mutex) {
  if (pthread_mutex_lock(mutex) != 0) abort();
}

static void* insert(void* argument) {
  struct table* table = argument;
  pthread_setname_np(pthread_self(), "writer");
  must_lock(&table->index_lock);  // critical
  must_lock(&table->data_lock);   // critical
  ++table->size;
  pthread_mutex_unlock(&table->data_lock);
  pthread_mutex_unlock(&table->index_lock);
  return NULL;
}

static void* compact(void* argument) {
  struct table* table = argument;
  pthread_setname_np(pthread_self(), "compactor");
  must_lock(&table->data_lock);   // critical
  must_lock(&table->index_lock);  // critical
  table->size = 0;
  pthread_mutex_unlock(&table->index_lock);
  pthread_mutex_unlock(&table->data_lock);
  return NULL;
}

int main(void) {
  struct table* table = must_allocate(sizeof *table);
  pthread_t a, b;
  pthread_create(&a, NULL, insert, table);
  pthread_create(&b, NULL, compact, table);
  pthread_join(a, NULL);
  pthread_join(b, NULL);
  free(table);
}
