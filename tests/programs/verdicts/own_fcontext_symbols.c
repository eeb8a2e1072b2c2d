// Coroutine libraries carry their own make_fcontext and jump_fcontext.

#include <assert.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

static ucontext_t caller, coroutine;
static intptr_t passed;

void* make_fcontext(void* top, size_t size, void (*entry)(void)) {
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = (char*)top - size, .ss_size = size};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, entry, 0);
  return &coroutine;
}

intptr_t jump_fcontext(void** from, void* to, intptr_t value) {
  passed = value;
  *from = &caller;
  swapcontext(&caller, to);
  return passed;
}

static void twice(void) { passed *= 2; }

static void* work(void* p) {
  static char stack[1 << 16];
  void* from;
  assert(jump_fcontext(&from, make_fcontext(stack + sizeof stack, sizeof stack, twice), 21) == 42);
  return p;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, work, 0);
  pthread_join(thread, 0);
}
