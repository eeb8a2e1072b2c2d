// warns: starts another process
#define _GNU_SOURCE
#include <assert.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
  int ends[2];
  char byte;
  assert(pipe(ends) == 0);
  if (fork() == 0) {
    usleep(20000);
    _exit(write(ends[1], "x", 1) != 1);
  }
  assert(read(ends[0], &byte, 1) == 1);
  wait(NULL);
}
