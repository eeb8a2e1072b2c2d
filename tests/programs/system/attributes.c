// Each thread's own state, and the attributes of threads and mutexes.
#define _GNU_SOURCE
#include <dirent.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "transcript.h"

static pthread_mutex_t robust;

static void* die_with_the_lock(void* unused) {
  pthread_mutex_lock(&robust);
  return (void*)(long)(robust.__data.__owner == syscall(SYS_gettid));
}

static void robust_mutexes(void) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&robust, &attributes);
  for (int repairs = 1; repairs >= 0; --repairs) {
    SHOW(finish(start(die_with_the_lock, NULL)));
    SHOW(pthread_mutex_lock(&robust));
    if (repairs) SHOW(pthread_mutex_consistent(&robust));
    SHOW(pthread_mutex_unlock(&robust));
  }
  SHOW(pthread_mutex_lock(&robust));
  SHOW(pthread_mutex_unlock(&robust));
}

static void* describe_self(void* unused) {
  char name[16];
  prctl(PR_GET_NAME, name);
  puts(name);
  SHOW(getpriority(PRIO_PROCESS, gettid()));
  SHOW(setpriority(PRIO_PROCESS, gettid(), 19));
  SHOW(sched_getcpu());
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  SHOW(sigismember(&mask, SIGUSR1));
  pthread_attr_t attributes;
  size_t size = 0;
  char* low = NULL;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, (void**)&low, &size);
  SHOW(size);
  SHOW(name > low && name < low + size);
  clockid_t clock;
  struct timespec used;
  SHOW(pthread_getcpuclockid(pthread_self(), &clock) + clock_gettime(clock, &used));
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/task/%d/stat", getpid(), gettid());
  SHOW(access(path, R_OK));
  struct dirent** tasks = NULL;
  SHOW(scandir("/proc/self/task", &tasks, NULL, NULL));
  return unused;
}

int main(void) {
  robust_mutexes();
  pthread_setname_np(pthread_self(), "parent");
  setpriority(PRIO_PROCESS, 0, 18);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 20);
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(0, &cores);
  pthread_attr_setaffinity_np(&attributes, sizeof cores, &cores);
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, SIGUSR1);
  pthread_attr_setsigmask_np(&attributes, &mask);
  pthread_t thread;
  pthread_create(&thread, &attributes, describe_self, NULL);
  finish(thread);
  SHOW(getpriority(PRIO_PROCESS, 0));
}
