// A handler with SA_ONSTACK runs on the alternate stack, and so survives an overflow.

#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

static char alternate[1 << 16];
static sigjmp_buf recovery;
static char* volatile handler_frame;

static void on_fault(int number) {
  handler_frame = __builtin_frame_address(0);
  siglongjmp(recovery, number);
}

static int descend(int depth) {
  volatile char frame[1024];
  frame[0] = 1;
  return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

static void* work(void* p) {
  sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, 0);
  if (!sigsetjmp(recovery, 1)) descend(0);
  assert(handler_frame >= alternate && handler_frame < alternate + sizeof alternate);
  return p;
}

int main(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, 0);
  pthread_t thread;
  pthread_create(&thread, 0, work, 0);
  pthread_join(thread, 0);
}
