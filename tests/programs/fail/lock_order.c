// fails: deadlock
// says: held by thread
// reduces to: 2 threads, 2 calls, 1 preemption
#include <pthread.h>
#include <stdlib.h>

#include <stressmin/stressmin.h>

static pthread_mutex_t accounts[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static void* work(void* unused) {
  for (int i = 0; i < 4; ++i) {
    int first = rand() % 2;
#ifdef FIXED
    first = 0;
#endif
    STRESS_CALL("transfer") {
      pthread_mutex_lock(&accounts[first]);      // critical
      pthread_mutex_lock(&accounts[1 - first]);  // fails here, critical
      pthread_mutex_unlock(&accounts[1 - first]);
      pthread_mutex_unlock(&accounts[first]);
    }
  }
  return unused;
}

int main(void) {
  pthread_t threads[5];
  for (int i = 0; i < 5; ++i) pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < 5; ++i) pthread_join(threads[i], NULL);
}
