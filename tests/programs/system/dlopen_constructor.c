// With -DPLUGIN this is the library that it opens.
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>

#ifdef PLUGIN
int ready;
__attribute__((constructor)) static void set_up(void) { ready = 1; }
#else
static void* use(void* unused) {
  void* plugin = dlopen("./plugin.so", RTLD_NOW);  // returns only after the constructors have run
  assert(*(int*)dlsym(plugin, "ready") == 1);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, use, NULL);
  use(NULL);
  return pthread_join(thread, NULL);
}
#endif
