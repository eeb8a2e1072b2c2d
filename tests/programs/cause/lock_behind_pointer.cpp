// A notify is missing, and the lock and the condition are known only through pointers.
#include <pthread.h>

#include <cstdlib>
#include <thread>

struct Gate {
  pthread_mutex_t* lock;
  pthread_cond_t* opened;
  bool is_open;
} gate;

void make_lock(pthread_mutex_t** out) {
  *out = static_cast<pthread_mutex_t*>(malloc(sizeof **out));
  pthread_mutex_init(*out, nullptr);
}

void make_condition(pthread_cond_t** out) {
  *out = static_cast<pthread_cond_t*>(malloc(sizeof **out));
  pthread_cond_init(*out, nullptr);
}

void open_gate() {
  pthread_mutex_lock(gate.lock);
  gate.is_open = true;  // critical
#ifdef FIXED
  pthread_cond_signal(gate.opened);
#endif
  pthread_mutex_unlock(gate.lock);
}

int main() {
  make_lock(&gate.lock);
  make_condition(&gate.opened);
  std::thread opener(open_gate);
  pthread_mutex_lock(gate.lock);
  while (!gate.is_open) pthread_cond_wait(gate.opened, gate.lock);
  pthread_mutex_unlock(gate.lock);
  opener.join();
}
