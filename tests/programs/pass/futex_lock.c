// A three-state lock on a raw futex, and waits with bit sets and timeouts.
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static atomic_int state;
static atomic_int word;
static int counter;

static long futex(atomic_int* address, int operation, int value, struct timespec* time, int bits) {
  return syscall(SYS_futex, address, operation | FUTEX_PRIVATE_FLAG, value, time, NULL, bits);
}

static void* work(void* unused) {
  for (int i = 0; i < 3; ++i) {
    int unlocked = 0;
    if (!atomic_compare_exchange_strong(&state, &unlocked, 1)) {
      while (atomic_exchange(&state, 2) != 0) futex(&state, FUTEX_WAIT, 2, NULL, 0);
    }
    ++counter;
    if (atomic_exchange(&state, 0) == 2) futex(&state, FUTEX_WAKE, 1, NULL, 0);
  }
  assert(futex(&word, FUTEX_WAIT_BITSET, 0, NULL, 2) == 0);
  return unused;
}

int main(void) {
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) pthread_create(&threads[i], NULL, work, NULL);
  assert(futex(&word, FUTEX_WAIT, 1, NULL, 0) == -1 && errno == EAGAIN);
  assert(futex(&word, FUTEX_WAIT, 0, &(struct timespec){9, 0}, 0) == -1 && errno == ETIMEDOUT);
  assert(futex(&word, FUTEX_WAKE_BITSET, 3, NULL, 1) == 0);
  assert(futex(&word, FUTEX_WAKE_BITSET, 2, NULL, 6) == 2);
  assert(futex(&word, FUTEX_WAKE, 1, NULL, 0) == 1);
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
  assert(counter == 9);
}
