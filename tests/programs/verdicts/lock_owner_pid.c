// F_GETLK names the holder of a lock by the id that getpid has given it.
// runs: 5

#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int file;

static void* take_lock(void* p) {
  assert(fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
  return p;
}

int main(void) {
  file = fileno(tmpfile());
  pthread_t thread;
  pthread_create(&thread, 0, take_lock, 0);
  pthread_join(thread, 0);

  const pid_t holder = getpid();
  if (fork() == 0) {
    struct flock lock = {.l_type = F_WRLCK};
    assert(fcntl(file, F_GETLK, &lock) == 0 && lock.l_type == F_WRLCK);
    assert(lock.l_pid == holder);
    _exit(0);
  }
  int status;
  wait(&status);
  assert(status == 0);
}
