// Functions whose names hold "lock" do work of their own, and the wrapper has a name like no other.
#include <pthread.h>

static pthread_mutex_t index_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t data_mutex = PTHREAD_MUTEX_INITIALIZER;
static int blocks;
static int ticks;

__attribute__((noinline)) static void grab(pthread_mutex_t* mutex) { pthread_mutex_lock(mutex); }

__attribute__((noinline)) static void add_block(void) {
  pthread_mutex_lock(&data_mutex);  // critical
  ++blocks;
  pthread_mutex_unlock(&data_mutex);
}

__attribute__((noinline)) static void advance_clock(void) {
  pthread_mutex_lock(&index_mutex);  // critical
  ++ticks;
  pthread_mutex_unlock(&index_mutex);
}

static void* insert(void* unused) {
  grab(&index_mutex);  // critical
  add_block();
  pthread_mutex_unlock(&index_mutex);
  return unused;
}

static void* compact(void* unused) {
  grab(&data_mutex);  // critical
  advance_clock();
  pthread_mutex_unlock(&data_mutex);
  return unused;
}

int main(void) {
  pthread_t a, b;
  pthread_create(&a, NULL, insert, NULL);
  pthread_create(&b, NULL, compact, NULL);
  pthread_join(a, NULL);
  pthread_join(b, NULL);
  return blocks + ticks - 2;
}
