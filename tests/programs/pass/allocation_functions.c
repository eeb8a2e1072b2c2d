// The heap keeps malloc's promises.
#define _GNU_SOURCE
#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile size_t too_much = SIZE_MAX / 2;

static void* work(void* unused) {
  for (size_t size = 1; size < 100000; size *= 7) {
    char* block = calloc(size, 1);
    assert(block[size - 1] == 0 && (uintptr_t)block % 16 == 0 && malloc_usable_size(block) >= size);
    memset(block, 'x', size);
    char* larger = realloc(block, 3 * size);
    assert(larger != NULL && larger[size - 1] == 'x');
    free(larger);
  }
  void* aligned = NULL;
  assert(posix_memalign(&aligned, 4096, 10) == 0 && (uintptr_t)aligned % 4096 == 0);
  free(aligned);
  char* text = NULL;
  assert(asprintf(&text, "%d", 42) == 2 && strcmp(text, "42") == 0);
  free(text);
  void* volatile refused = malloc(too_much);
  assert(refused == NULL);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  work(NULL);
  pthread_join(thread, NULL);
}
