#define _GNU_SOURCE
#include <assert.h>
#include <link.h>
#include <pthread.h>

static int visits;

static int visit(struct dl_phdr_info* module, size_t size, void* unused) {
  ++visits;  // glibc holds its loader's lock here, and libgcc's unwinder relies on that
  return 1;
}

static void* walk(void* unused) {
  dl_iterate_phdr(visit, NULL);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, walk, NULL);
  walk(NULL);
  pthread_join(thread, NULL);
  assert(visits == 2);
}
