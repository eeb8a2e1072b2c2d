// fails: memory
// says: use after free
// reduces to: 2 threads, 0 calls
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct session {
  timer_t timer;
  int timeouts;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int is_closed;

static void on_timeout(union sigval owner) {
  pthread_mutex_lock(&mutex);
  if (!is_closed) ++((struct session*)owner.sival_ptr)->timeouts;  // fails here, critical
  pthread_mutex_unlock(&mutex);
}

int main(void) {
  struct session* session = calloc(1, sizeof *session);
  struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                           .sigev_notify_function = on_timeout,
                           .sigev_value.sival_ptr = session};
  assert(timer_create(CLOCK_MONOTONIC, &event, &session->timer) == 0);
  timer_settime(session->timer, 0, &(struct itimerspec){.it_value.tv_nsec = 50000000}, NULL);
  usleep(50000);
  timer_delete(session->timer);
#ifdef FIXED
  pthread_mutex_lock(&mutex);
  is_closed = 1;
  pthread_mutex_unlock(&mutex);
#endif
  free(session);  // critical
  usleep(1000);
}
