// A thread is cancelled in each kind of wait, and unwinds.
#include <poll.h>
#include <semaphore.h>

#include <atomic>
#include <csignal>

#include "transcript.h"

namespace {

pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
pthread_cond_t never = PTHREAD_COND_INITIALIZER;
sem_t empty;
int ends[2];
pthread_t main_thread;
FILE* input;
int cleaned;
std::atomic<bool> is_in_place;

struct Cleaner {
  ~Cleaner() {
    usleep(10);  // A cancellation point does nothing while the thread is being cancelled.
    ++cleaned;
  }
};

void wait_on_condition() {
  struct Unlocker {
    ~Unlocker() { cleaned += pthread_mutex_unlock(&mutex) == 0 ? 10 : 0; }
  };
  pthread_mutex_lock(&mutex);
  const Unlocker unlocker;
  for (;;) pthread_cond_wait(&never, &mutex);
}

void put_off() {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  usleep(2000);
  cleaned += 100;
  pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
  for (;;) pthread_testcancel();
}

void* run(void* wait) {
  const Cleaner cleaner;
  reinterpret_cast<void (*)()>(wait)();
  return nullptr;
}

void* be_busy(void* blocks) {
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);  // NOLINT(bugprone-*): on purpose
  is_in_place = true;
  if (blocks != nullptr) pthread_mutex_lock(&mutex);
  for (;;) is_in_place.load();
}

}  // namespace

int main() {
  sem_init(&empty, 0, 0);
  SHOW(pipe(ends));
  input = fdopen(ends[0], "r");
  main_thread = pthread_self();
  static char text[8];
  for (void (*wait)() :
       {wait_on_condition, put_off, +[] { sem_wait(&empty); }, +[] { sleep(100); },
        +[] { pause(); }, +[] { SHOW(read(ends[0], text, 1)); },
        +[] { SHOW(fgets(text, sizeof text, input)); }, +[] { poll(nullptr, 0, -1); },
        +[] { pthread_join(main_thread, nullptr); }}) {
    cleaned = 0;
    const pthread_t thread = start(run, reinterpret_cast<void*>(wait));
    pthread_cancel(thread);
    SHOW(finish(thread) == reinterpret_cast<long>(PTHREAD_CANCELED));
    SHOW(cleaned);
  }
  pthread_mutex_lock(&mutex);
  for (void* blocks : {static_cast<void*>(nullptr), static_cast<void*>(&mutex)}) {
    is_in_place = false;
    const pthread_t thread = start(be_busy, blocks);
    while (!is_in_place) sched_yield();
    pthread_cancel(thread);
    SHOW(finish(thread) == reinterpret_cast<long>(PTHREAD_CANCELED));
  }
}
