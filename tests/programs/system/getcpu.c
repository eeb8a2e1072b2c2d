#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <sched.h>

static void* where(void* unused) {
  unsigned core, node;
  for (int tries = 0; tries < 100; ++tries)
    if (getcpu(&core, &node) == 0 && (int)core == sched_getcpu()) return unused;
  assert(!"getcpu and sched_getcpu never agree");
}

int main(void) {
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) pthread_create(&threads[i], NULL, where, NULL);
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
}
