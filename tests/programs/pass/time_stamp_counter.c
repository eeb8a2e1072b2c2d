// runs: 300
// The time stamp counter follows the virtual clock.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>
#include <x86intrin.h>

static atomic_int mailbox;
static unsigned long long last_look;

static int poll_mailbox(void) {
  const unsigned long long now = __rdtsc();
  if (now - last_look < 30000000) return 0;  // At most once in about 10 ms.
  last_look = now;
  return atomic_exchange(&mailbox, 0);
}

static void* post(void* unused) {
  mailbox = 1;
  return unused;
}

int main(void) {
  poll_mailbox();
  pthread_t thread;
  pthread_create(&thread, 0, post, 0);
  pthread_join(thread, 0);
  usleep(300000);
  assert(poll_mailbox() == 1);
}
