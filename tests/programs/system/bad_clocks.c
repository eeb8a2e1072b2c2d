#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>

int main(void) {
  sem_t empty;
  struct timespec past = {0};
  sem_init(&empty, 0, 0);
  assert(sem_clockwait(&empty, CLOCK_BOOTTIME, &past) == -1 && errno == EINVAL);
}
