// Hours of sleep take no time, and end in order, whether the others block, spin or poll.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static atomic_int stage;

static void* advance(void* argument) {
  const int hours = *(int*)argument;
  sleep(3600U * (unsigned)hours);
  const int reached = ++stage;
  assert(reached == hours);
  return NULL;
}

int main(void) {
  int hours[] = {3, 1, 2};
  pthread_t threads[3];
  const time_t start = time(NULL);
  for (int i = 0; i < 3; ++i) pthread_create(&threads[i], NULL, advance, &hours[i]);
  while (stage < 1) {
  }
  while (stage < 2) usleep(1000);
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
  struct timeval end;
  gettimeofday(&end, NULL);
  assert(end.tv_sec - start >= 10800 && end.tv_sec - start <= 10801);
}
