// pthread_join stores a result that another thread reads.
// gap: races

#include <pthread.h>

static void* volatile result;

static void* give(void* value) { return value; }
static void* look(void* unused) { return result == unused ? 0 : result; }

int main(void) {
  pthread_t giver;
  pthread_t looker;
  pthread_create(&looker, 0, look, 0);
  pthread_create(&giver, 0, give, &giver);
  pthread_join(giver, (void**)&result);
  pthread_join(looker, 0);
}
