// The main thread reads the reply too early, among thousands of harmless orderings of a pool.
#include <pthread.h>

#ifndef WORKERS
#define WORKERS 12
#endif

enum { JOBS = 300 };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, gate[WORKERS];
static pthread_cond_t work = PTHREAD_COND_INITIALIZER, done = PTHREAD_COND_INITIALIZER,
                      opened[WORKERS];
static int started[WORKERS], queued, finished, stop, ended, failures;
static _Atomic int reply;

static void* worker(void* argument) {
  const long id = (long)argument;
  pthread_mutex_lock(&gate[id]);
  while (!started[id]) pthread_cond_wait(&opened[id], &gate[id]);
  pthread_mutex_unlock(&gate[id]);
  pthread_mutex_lock(&mutex);
  while (!stop) {
    if (queued == 0) {
      pthread_cond_wait(&work, &mutex);
      continue;
    }
    queued--;
    const int job = ++finished;  // critical
    if (job % 5 != 0)
      queued++, pthread_cond_signal(&work);  // A request takes five hops.
    else
      pthread_cond_signal(&done);
    pthread_mutex_unlock(&mutex);
    if (job == JOBS / 2) reply = 42;  // critical
    pthread_mutex_lock(&mutex);
  }
  ended++;
  pthread_cond_signal(&done);
  pthread_mutex_unlock(&mutex);
  return 0;
}

int main(void) {
  pthread_t pool[WORKERS];
  for (long i = 0; i < WORKERS; i++) pthread_create(&pool[i], 0, worker, (void*)i);
  for (int i = 0; i < WORKERS; i++) {
    pthread_mutex_lock(&gate[i]);
    started[i] = 1;
    pthread_cond_signal(&opened[i]);
    pthread_mutex_unlock(&gate[i]);
  }
  for (int job = 5; job <= JOBS; job += 5) {
    pthread_mutex_lock(&mutex);
    queued++;
    pthread_cond_signal(&work);
    while (finished < job) pthread_cond_wait(&done, &mutex);  // critical
    pthread_mutex_unlock(&mutex);
    // This notes a failure and goes on, as CHECK of Catch2 does.
    if (job == JOBS / 2 && reply != 42) failures++;  // critical
  }
  pthread_mutex_lock(&mutex);
  stop = 1;
  pthread_cond_broadcast(&work);
  while (ended < WORKERS) pthread_cond_wait(&done, &mutex);
  pthread_mutex_unlock(&mutex);
  return failures;
}
