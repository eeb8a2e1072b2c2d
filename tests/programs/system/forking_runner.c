// fails: assertion
#include <assert.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static int counter;

static void* add(void* unused) {
  counter++;
  return unused;
}

static void test(void) {
  pthread_t a, b;
  pthread_create(&a, 0, add, 0);
  pthread_create(&b, 0, add, 0);
  pthread_join(a, 0);
  pthread_join(b, 0);
  assert(counter == 2);
}

int main(void) {
  if (fork() == 0) {
    test();
    _exit(0);
  }
  int status = 0;
  wait(&status);
  return status != 0;
}
