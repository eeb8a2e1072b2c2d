#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>

int main(void) {
  char name[16];
  pthread_getname_np(pthread_self(), name, sizeof name);
  assert(name[0] != '\0');  // the program's name, until one is set
}
