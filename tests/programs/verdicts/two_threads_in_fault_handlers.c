// Each thread faults on a page of its own, and may be preempted in its handler.
// runs: 300

#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>

static atomic_int faults;

static void on_fault(int number, siginfo_t* info, void* context) {
  (void)number, (void)context;
  faults++;
  mprotect((void*)((uintptr_t)info->si_addr & ~4095ul), 4096, PROT_READ | PROT_WRITE);
  faults++;
}

static void* touch(void* page) {
  *(volatile char*)page = 1;
  return 0;
}

int main(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, 0);
  char* pages = mmap(0, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  pthread_t a, b;
  pthread_create(&a, 0, touch, pages);
  pthread_create(&b, 0, touch, pages + 4096);
  pthread_join(a, 0);
  pthread_join(b, 0);
  assert(faults == 4 && pages[0] == 1 && pages[4096] == 1);
}
