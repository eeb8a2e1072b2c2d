// Each assignment loads and stores the byte, so one can undo the other.
// fails: assertion
// twin: proof

#include <assert.h>
#include <pthread.h>

struct {
  unsigned is_open : 1;
#ifdef FIXED
  unsigned : 0;
#endif
  unsigned is_dirty : 1;
} flags;

static void* make_dirty(void* unused) {
  flags.is_dirty = 1;
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, make_dirty, 0);
  flags.is_open = 1;
  pthread_join(thread, 0);
  assert(flags.is_open && flags.is_dirty);
}
