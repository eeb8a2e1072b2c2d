// One preemption between the reader's two loads is enough, if the writer's finite loop is not taken
// for a wait.
#include <atomic>
#include <cassert>
#include <thread>

#ifndef ATTEMPTS
#define ATTEMPTS 500
#endif

std::atomic<int> size{1}, version{0};
std::atomic<bool> locked{false};
int slots[8];

void lock() {
  while (locked.exchange(true, std::memory_order_acquire)) {
  }
}
void unlock() { locked.store(false, std::memory_order_release); }

void look_up() {
  for (;;) {
#ifdef FIXED
    const int seen_version = version, seen_size = size;
#else
    const int seen_size = size, seen_version = version;  // critical
#endif
    lock();
    const bool current = version == seen_version;
    assert(!current || seen_size == size);
    unlock();
    if (current) return;
  }
}

// A bounded search for room, which finds none and changes nothing. It waits for nobody.
bool has_room() {
  for (int attempt = 0; attempt < ATTEMPTS; ++attempt) {
    lock();
    const bool room = version < 0 || slots[attempt % size] != 0;
    unlock();
    if (room) return true;
  }
  return false;
}

void grow() {
  if (has_room()) return;
  lock();
  size = 2;  // critical
  ++version;
  unlock();
}

int main() {
  std::thread reader(look_up), writer(grow);
  reader.join();
  writer.join();
}
