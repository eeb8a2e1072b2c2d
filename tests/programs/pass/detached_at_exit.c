// Threads that still wait, sleep or spin when the process exits are no deadlock.
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
atomic_int stop;  // not static, or the compiler sees that it never changes

static void* linger(void* argument) {
  pthread_detach(pthread_self());
  const int manner = *(int*)argument;
  while (!stop) {
    if (manner == 0) {
      pthread_mutex_lock(&mutex);
      pthread_cond_wait(&never, &mutex);
    }
    if (manner == 1) usleep(300000);
    if (manner == 2) pause();
  }
  return NULL;
}

int main(void) {
  static int manners[] = {0, 1, 2, 3};
  pthread_t thread;
  for (int i = 0; i < 4; ++i) pthread_create(&thread, NULL, linger, &manners[i]);
  sleep(1);
}
