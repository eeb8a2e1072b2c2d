// warns: starts another process
#include <pthread.h>
#include <pty.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int counter;
static void* add(void* p) {
  for (int i = 0; i < 100; i++) counter++;
  return p;
}

int main(int argc, char** argv) {
  int terminal;
  pid_t child = 0;
  if (argc > 1)
    child = forkpty(&terminal, 0, 0, 0);
  else if (daemon(1, 1) != 0)
    return 0;
  pthread_t a, b;
  pthread_create(&a, 0, add, 0);
  pthread_create(&b, 0, add, 0);
  pthread_join(a, 0);
  pthread_join(b, 0);
  if (child > 0) waitpid(child, 0, 0);
}
