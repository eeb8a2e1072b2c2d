// warns: starts another process
#define _GNU_SOURCE
#include <assert.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "transcript.h"

static int ending_of(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1000 + WTERMSIG(status);
}

static void* twice(void* number) { return (void*)(2 * (long)number); }

static atomic_int last_signal;
static void note(int signal) { last_signal = signal; }

static void endings(char* self) {
  pid_t child = fork();
  if (child == 0) {
    close(STDERR_FILENO);
    assert(finish(start(twice, (void*)1)) == 3);
  }
  SHOW(ending_of(child));
  if ((child = fork()) == 0) execl(self, self, "4", NULL);
  SHOW(ending_of(child));
  SHOW(posix_spawn(&child, self, NULL, NULL, (char*[]){self, "5", NULL}, (char*[]){NULL}));
  SHOW(ending_of(child));
  SHOW(posix_spawn(&child, "/no/such/program", NULL, NULL, (char*[]){self, NULL}, environ));
  SHOW(system("exit 3") >> 8);
  struct stat status;
  SHOW(system("touch old/a") + stat("old/a", &status) + (labs(time(NULL) - status.st_mtime) < 100));
  char line[16];
  FILE* output = popen("echo from a shell", "r");
  fputs(fgets(line, sizeof line, output), stdout);
  SHOW(pclose(output));
  SHOW(wait(NULL));
}

static void conversations(void) {
  pid_t child = fork();
  if (child == 0) _exit((int)sleep(100));
  usleep(1000);
  SHOW(waitpid(child, NULL, WNOHANG));
  kill(child, SIGTERM);
  SHOW(ending_of(child));

  atomic_int* shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  signal(SIGUSR1, note);
  if ((child = fork()) == 0) {
    *shared = 1;
    while (*shared != 2) {
    }
    _exit(kill(getppid(), SIGUSR1));
  }
  while (*shared != 1) {
  }
  *shared = 2;
  while (last_signal == 0) {
  }
  SHOW(ending_of(child));

  signal(SIGCHLD, note);
  if ((child = fork()) == 0) _exit(0);
  while (last_signal != SIGCHLD) usleep(100);
  SHOW(waitpid(-1, NULL, WNOHANG) == child);
}

int main(int argc, char** argv) {
  if (argc > 1) return (int)finish(start(twice, (void*)atol(argv[1])));
  endings(argv[0]);
  conversations();
}
