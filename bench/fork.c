// Prints how many times a second this process can fork a child that exits, and wait for it.

#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(void) {
  const double start = now();
  long forks = 0;
  for (; now() - start < 1; ++forks) {
    if (fork() == 0) _exit(0);
    wait(NULL);
  }
  printf("%f\n", (double)forks / (now() - start));
  return 0;
}
