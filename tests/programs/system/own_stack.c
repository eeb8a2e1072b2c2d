#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <stdint.h>

static _Alignas(4096) char stack[1 << 20];

static void* where(void* unused) {
  assert((uintptr_t)&unused - (uintptr_t)stack < sizeof stack);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, sizeof stack);
  pthread_create(&thread, &attributes, where, NULL);
  return pthread_join(thread, NULL);
}
