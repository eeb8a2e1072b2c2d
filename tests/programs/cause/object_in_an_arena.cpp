// The object lies deep in a block that has no type, and only a pointer in scope tells what it is.
#include <atomic>
#include <cassert>
#include <cstdlib>
#include <new>
#include <thread>

struct Client {
  long id;
  std::atomic<long> uses;
};

class Arena {
  char* block = static_cast<char*>(std::malloc(1 << 20));
  std::size_t used = 0;

 public:
  void* allocate(std::size_t size) { return block + (used += size) - size; }
};

void touch(Client* client) {
#ifdef FIXED
  ++client->uses;
#else
  client->uses = client->uses + 1;  // critical
#endif
}

int main() {
  Arena arena;
  arena.allocate(122'792);
  Client* client = new (arena.allocate(sizeof(Client))) Client{1, 0};
  std::thread a(touch, client), b(touch, client);
  a.join();
  b.join();
  assert(client->uses == 2);
}
