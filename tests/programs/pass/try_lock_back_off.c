// Philosophers who put the first fork down when the second is taken.
#include <assert.h>
#include <pthread.h>

enum { SEATS = 3 };
static pthread_mutex_t forks[SEATS];
static int uses[SEATS];

static void* dine(void* argument) {
  const int left = *(int*)argument;
  const int right = (left + 1) % SEATS;
  for (int meals = 0; meals < 2;) {
    pthread_mutex_lock(&forks[left]);
    if (pthread_mutex_trylock(&forks[right]) == 0) {
      ++uses[left];
      ++uses[right];
      ++meals;
      pthread_mutex_unlock(&forks[right]);
    }
    pthread_mutex_unlock(&forks[left]);
  }
  return NULL;
}

int main(void) {
  int seats[SEATS] = {0, 1, 2};
  pthread_t threads[SEATS];
  for (int i = 0; i < SEATS; ++i) pthread_mutex_init(&forks[i], NULL);
  for (int i = 0; i < SEATS; ++i) pthread_create(&threads[i], NULL, dine, &seats[i]);
  for (int i = 0; i < SEATS; ++i) pthread_join(threads[i], NULL);
  for (int i = 0; i < SEATS; ++i) assert(uses[i] == 4);
}
