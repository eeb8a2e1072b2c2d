// The ticket algorithm of Fiedor and Vojnar, "Noise-based Testing and Analysis of Multi-threaded
// C/C++ Programs on the Binary Level", section 5.1. -DFAULT makes one of seven programs of it, each
// with a race that their section 5.2 describes, and named as it is there. Without, it is correct.

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum fault {
  none,
  t01,  // the ticket is taken under the lock, but read after it
  t02,  // the ticket is taken with no lock
  t03,  // threads number themselves with no lock
  t05,  // the main thread looks at a thread's slot just before it joins it
  t06,  // all threads share the time to sleep
  t09,  // the current ticket is read once with no lock
  t13,  // all threads share a return code
};

#ifndef FAULT
#define FAULT none
#endif

enum { kThreads = 4, kTickets = 12, kLongestNap = 5000000 };

static const enum fault fault = FAULT;
static pthread_mutex_t ticket_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_changed = PTHREAD_COND_INITIALIZER;
static volatile int next_ticket, current_ticket, next_id, return_code, work_done;
static volatile int is_finished[kThreads];
static struct timespec shared_nap;

static void check(int result) {
  if (fault == t13) return_code = result;
  if ((fault == t13 ? return_code : result) != 0) abort();
}

static int get_ticket(void) {
  if (fault == t02) return next_ticket++;
  check(pthread_mutex_lock(&ticket_mutex));
  const int ticket = next_ticket++;
  check(pthread_mutex_unlock(&ticket_mutex));
  return fault == t01 ? next_ticket - 1 : ticket;
}

static void await(int ticket) {
  if (fault == t09 && current_ticket == ticket) return;
  check(pthread_mutex_lock(&mutex));
  while (current_ticket < ticket) check(pthread_cond_wait(&turn_changed, &mutex));
  check(pthread_mutex_unlock(&mutex));
}

static void advance(void) {
  check(pthread_mutex_lock(&mutex));
  ++current_ticket;
  check(pthread_cond_broadcast(&turn_changed));
  check(pthread_mutex_unlock(&mutex));
}

static void nap(unsigned* seed) {
  struct timespec own_nap = {0};
  struct timespec* time = fault == t06 ? &shared_nap : &own_nap;
  time->tv_nsec = rand_r(seed) % kLongestNap;
  nanosleep(time, NULL);
}

static void* serve(void* argument) {
  const int slot = (int)(intptr_t)argument;
  unsigned seed = (unsigned)time(NULL) * kThreads + (unsigned)(fault == t03 ? next_id++ : slot);
  for (int ticket = 0; (ticket = get_ticket()) < kTickets;) {
    nap(&seed);
    await(ticket);
    ++work_done;
    advance();
    nap(&seed);
  }
  is_finished[slot] = 1;
  return NULL;
}

int main(void) {
  pthread_t threads[kThreads];
  for (intptr_t i = 0; i < kThreads; ++i) check(pthread_create(&threads[i], NULL, serve, (void*)i));
  for (int i = 0; i < kThreads; ++i) {
    if (fault == t05) (void)is_finished[i];
    check(pthread_join(threads[i], NULL));
  }
}
