// fails: crash
// says: stack overflow
// reduces to: 1 thread, 0 calls, 1 preemption
// Two threads link two nodes to each other, and the walk over them never ends.
#include <pthread.h>

static struct node { struct node* parent; } nodes[2];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static int depth_of(const struct node* node) {
  volatile char frame[4096];
  frame[0] = 1;
  return node->parent == NULL ? 0 : depth_of(node->parent) + frame[0];
}

static void* adopt(void* argument) {
  struct node* child = argument;
  struct node* parent = &nodes[child == nodes];
#ifdef FIXED
  pthread_mutex_lock(&mutex);
#endif
  if (parent->parent == NULL) child->parent = parent;  // critical
#ifdef FIXED
  pthread_mutex_unlock(&mutex);
#endif
  return &mutex;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, adopt, &nodes[1]);
  adopt(&nodes[0]);
  pthread_join(thread, NULL);
  return depth_of(nodes) > 1;
}
