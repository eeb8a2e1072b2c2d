// It fails only if a wake-up of two waiters among three passes over the one in the middle.
#include <assert.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

static int word;
static atomic_long woken;

static void* await(void* bit) {
  syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL, NULL, 0);
  woken |= (long)bit;
  return NULL;
}

int main(void) {
  pthread_t thread;
  for (long bit = 1; bit <= 4; bit *= 2) {
    pthread_create(&thread, NULL, await, (void*)bit);
    sleep(1);
  }
  syscall(SYS_futex, &word, FUTEX_WAKE, 2, NULL, NULL, 0);
  sleep(1);
  assert(woken != 5);
}
