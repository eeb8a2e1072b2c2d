// fails: assertion
#include <assert.h>
#include <pthread.h>

struct node {
  struct node* next;
} nodes[3] = {{&nodes[1]}, {&nodes[2]}, {0}};
static struct node* top = &nodes[0];
static struct node *first, *second;

static inline struct node* load(struct node** at) {
  struct node* value;
  __asm__ volatile("movq %1, %0" : "=r"(value) : "m"(*at) : "memory");
  return value;
}

static inline int swap_if(struct node** at, struct node* old, struct node* value) {
  char done;
  __asm__ volatile("lock cmpxchgq %3, %1; setz %0"
                   : "=q"(done), "+m"(*at), "+a"(old)
                   : "r"(value)
                   : "memory", "cc");
  return done;
}

static struct node* pop(void) {
  struct node* node;
  do node = load(&top);
  while (!swap_if(&top, node, load(&node->next)));
  return node;
}

static void* take_one(void* unused) {
  first = pop();
  return unused;
}

static void* take_two_return_one(void* unused) {
  struct node* node = pop();
  second = pop();
#ifdef FIXED
  static struct node fresh;
  node = &fresh;
#endif
  do node->next = load(&top);
  while (!swap_if(&top, node->next, node));
  return unused;
}

int main(void) {
  pthread_t a, b;
  pthread_create(&a, 0, take_one, 0);
  pthread_create(&b, 0, take_two_return_one, 0);
  pthread_join(a, 0);
  pthread_join(b, 0);
  assert(top != second);
}
