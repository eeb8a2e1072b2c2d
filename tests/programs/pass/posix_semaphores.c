// A ring buffer on three semaphores.
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <time.h>

static sem_t space, items, turn;
static int ring[2];
static int tail;

static void* produce(void* unused) {
  for (int i = 1; i <= 3; ++i) {
    sem_wait(&space);
    sem_wait(&turn);
    ring[tail++ % 2] = i;
    sem_post(&turn);
    sem_post(&items);
  }
  return unused;
}

int main(void) {
  sem_init(&space, 0, 2);
  sem_init(&items, 0, 0);
  sem_init(&turn, 0, 1);
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, produce, NULL);
  int sum = 0;
  for (int head = 0; head < 6; ++head) {
    sem_wait(&items);
    sum += ring[head % 2];
    sem_post(&space);
  }
  const struct timespec soon = {time(NULL) + 5, 0};
  assert(sem_trywait(&items) == -1 && errno == EAGAIN);
  assert(sem_timedwait(&items, &soon) == -1 && errno == ETIMEDOUT);
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
  int permits = 0;
  assert(sum == 12 && sem_getvalue(&space, &permits) == 0 && permits == 2);
}
