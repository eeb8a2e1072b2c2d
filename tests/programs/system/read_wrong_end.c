#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <unistd.h>

int main(void) {
  int ends[2];
  char byte;
  assert(pipe(ends) == 0);
  assert(read(ends[1], &byte, 1) == -1 && errno == EBADF);
}
