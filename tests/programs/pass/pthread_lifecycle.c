// Creating, joining, detaching and leaving threads, with the return codes that glibc gives.
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <time.h>

static sem_t go;
static int cleaned;

static void clean(void* flag) { *(int*)flag = 1; }

static void* leave_early(void* result) {
  pthread_cleanup_push(clean, &cleaned);
  pthread_exit(result);
  pthread_cleanup_pop(0);
}

static void* wait_to_go(void* result) {
  assert(pthread_join(pthread_self(), NULL) == EDEADLK);
  sem_wait(&go);
  return result;
}

int main(void) {
  pthread_t thread;
  void* result = NULL;
  sem_init(&go, 0, 0);
  pthread_create(&thread, NULL, leave_early, &go);
  assert(pthread_join(thread, &result) == 0 && result == &go && cleaned);

  pthread_create(&thread, NULL, wait_to_go, &cleaned);
  assert(!pthread_equal(thread, pthread_self()));
  char name[16];
  assert(pthread_setname_np(thread, "waiter") == 0 &&
         pthread_setname_np(pthread_self(), "me") == 0);
  assert(pthread_getname_np(thread, name, sizeof name) == 0 && strcmp(name, "waiter") == 0);
  assert(pthread_tryjoin_np(thread, NULL) == EBUSY);
  struct timespec soon = {time(NULL) + 2, 0};
  assert(pthread_timedjoin_np(thread, NULL, &soon) == ETIMEDOUT);
  sem_post(&go);
  assert(pthread_join(thread, &result) == 0 && result == &cleaned);

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, (size_t)64 << 20);
  assert(pthread_create(&thread, &attributes, wait_to_go, NULL) == 0);
  assert(pthread_detach(thread) == EINVAL);
  sem_post(&go);
  pthread_exit(NULL);  // the process lives until the detached thread is done
}
