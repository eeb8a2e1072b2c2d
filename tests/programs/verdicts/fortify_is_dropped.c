// Only _FORTIFY_SOURCE's check sees the overflow.
// fails: crash
// flags: -D_FORTIFY_SOURCE=2

#include <pthread.h>
#include <string.h>

char name[40];
static const char* _Atomic next_name = "short";

static void* rename_user(void* unused) {
  next_name = "a name that is just too long for its buffer";
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, rename_user, 0);
#ifdef FIXED
  const char* next = next_name;
  if (strlen(next) < sizeof name) strcpy(name, next);
#else
  if (strlen(next_name) < sizeof name) strcpy(name, next_name);
#endif
  pthread_join(thread, 0);
}
