// fails: assertion
#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
  int ends[2];
  unsigned char byte;
  assert(pipe(ends) == 0);
  fclose(fdopen(ends[0], "r"));  // closes the descriptor inside libc
  assert(read(open("/dev/urandom", O_RDONLY), &byte, 1) == 1);
  assert(byte > 16);
}
