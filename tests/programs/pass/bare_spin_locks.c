// Spin locks that never yield: test-and-set, tickets, and Peterson's.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_flag flag = ATOMIC_FLAG_INIT;
static atomic_int next_ticket, now_serving, wants[2], victim;
static int counters[3];

static void* work(void* argument) {
  const int me = *(int*)argument;
  for (int i = 0; i < 3; ++i) {
    while (atomic_flag_test_and_set(&flag)) {
    }
    ++counters[0];
    atomic_flag_clear(&flag);

    const int ticket = next_ticket++;
    while (now_serving != ticket) __builtin_ia32_pause();
    ++counters[1];
    ++now_serving;

    wants[me] = 1;
    victim = me;
    while (wants[1 - me] && victim == me) {
    }
    ++counters[2];
    wants[me] = 0;
  }
  return NULL;
}

int main(void) {
  int ids[] = {0, 1};
  pthread_t thread;
  pthread_create(&thread, NULL, work, &ids[1]);
  work(&ids[0]);
  pthread_join(thread, NULL);
  assert(counters[0] == 6 && counters[1] == 6 && counters[2] == 6);
}
