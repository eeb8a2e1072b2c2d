// A waiter takes the kernel's word that the event is set, and does not read the flag again.
#include <assert.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_int is_set;
static int answer;

static void* set(void* unused) {
  answer = 42;
  atomic_store_explicit(&is_set, 1, memory_order_release);
  syscall(SYS_futex, &is_set, FUTEX_WAKE_PRIVATE, 1, NULL);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, set, NULL);
  while (atomic_load_explicit(&is_set, memory_order_acquire) == 0) {
    if (syscall(SYS_futex, &is_set, FUTEX_WAIT_PRIVATE, 0, NULL) == -1 && errno == EAGAIN) break;
  }
  assert(answer == 42);
  pthread_join(thread, NULL);
}
