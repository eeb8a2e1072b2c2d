// Both addresses are the same memory, so the acquire load reads from the release store.
// gap: unseen_code

#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

static atomic_int data;

static void* send(void* flag) {
  atomic_store_explicit(&data, 42, memory_order_relaxed);
  atomic_store_explicit((atomic_int*)flag, 1, memory_order_release);
  atomic_store_explicit(&data, 43, memory_order_relaxed);
  return 0;
}

int main(void) {
  const int file = memfd_create("ring", 0);
  assert(ftruncate(file, 4096) == 0);
  atomic_int* writer_view = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  atomic_int* reader_view = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  pthread_t thread;
  pthread_create(&thread, 0, send, writer_view);
  if (atomic_load_explicit(reader_view, memory_order_acquire))
    assert(atomic_load_explicit(&data, memory_order_relaxed) != 0);
  pthread_join(thread, 0);
}
