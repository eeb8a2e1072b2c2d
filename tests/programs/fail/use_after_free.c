// fails: memory
// says: 8 bytes, allocated by the main thread at use_after_free.c:29, freed by
// reduces to: 1 thread, 0 calls, 1 preemption
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct job {
  atomic_int owners;
  atomic_int result;
};

static void* finish(void* argument) {
  struct job* job = argument;
#ifdef FIXED
  job->result = 1;
  if (--job->owners == 0) free(job);
#else
  if (--job->owners == 0) {  // critical
    free(job);               // critical
  } else {
    job->result = 1;  // fails here, critical
  }
#endif
  return NULL;
}

int main(void) {
  struct job* job = malloc(sizeof *job);
  job->owners = 2;
  pthread_t thread;
  pthread_create(&thread, NULL, finish, job);
  finish(job);
  pthread_join(thread, NULL);
}
