// What a program prints with these is compared between a native run and the runs of a search.
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static inline long show(const char* text, long result) {
  printf("%s: %ld %s\n", text, result, result == -1 ? strerrorname_np(errno) : "");
  fflush(stdout);
  return result;
}

#define SHOW(expression) show(#expression, (long)(expression))

static inline pthread_t start(void* (*routine)(void*), void* argument) {
  pthread_t thread;
  pthread_create(&thread, NULL, routine, argument);
  return thread;
}

static inline long finish(pthread_t thread) {
  void* result = NULL;
  pthread_join(thread, &result);
  return (long)result;
}

static inline long milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
