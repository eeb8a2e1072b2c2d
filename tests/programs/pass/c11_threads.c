// Everything in <threads.h>.
#include <assert.h>
#include <stdatomic.h>
#include <threads.h>

static mtx_t mutex;
static cnd_t all_here;
static tss_t key;
static once_flag once = ONCE_FLAG_INIT;
static int arrived;
static atomic_int destroyed;
static thread_local int own = 7;

static void destroy(void* value) { destroyed += *(int*)value > 0; }
static void initialize(void) { tss_create(&key, destroy); }

static int work(void* argument) {
  call_once(&once, initialize);
  tss_set(key, argument);
  own += *(int*)argument;
  if (mtx_trylock(&mutex) == thrd_busy) mtx_lock(&mutex);
  if (++arrived == 2) cnd_broadcast(&all_here);
  while (arrived < 2) cnd_wait(&all_here, &mutex);
  mtx_unlock(&mutex);
  thrd_yield();
  if (own == 8) thrd_exit(-own);
  return own;
}

int main(void) {
  mtx_init(&mutex, mtx_timed);
  cnd_init(&all_here);
  int ids[] = {1, 2};
  int results[2];
  thrd_t threads[2];
  for (int i = 0; i < 2; ++i) assert(thrd_create(&threads[i], work, &ids[i]) == thrd_success);
  assert(thrd_sleep(&(struct timespec){.tv_nsec = 100}, NULL) == 0);
  for (int i = 0; i < 2; ++i) assert(thrd_join(threads[i], &results[i]) == thrd_success);
  assert(results[0] == -8 && results[1] == 9 && destroyed == 2);
  struct timespec soon;
  timespec_get(&soon, TIME_UTC);
  soon.tv_sec += 100;
  assert(mtx_timedlock(&mutex, &soon) == thrd_success);
  // NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions): nobody is left to signal
  assert(cnd_timedwait(&all_here, &mutex, &soon) == thrd_timedout);
  mtx_unlock(&mutex);
  cnd_destroy(&all_here);
  mtx_destroy(&mutex);
}
