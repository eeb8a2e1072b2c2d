// No thread of this stack ever blocks or waits, so its ABA fault cannot show without a preemption.
#include <atomic>
#include <cassert>
#include <cstdlib>
#include <thread>
#include <vector>

struct Node {
  std::atomic<Node*> next;
  std::atomic<int> owners;
};
std::atomic<Node*> top;
Node nodes[3];

void push(Node* n) {
  Node* t = top;
  do n->next = t;
  while (!top.compare_exchange_strong(t, n));
}

Node* pop() {
  Node* t = top;
  while (t && !top.compare_exchange_strong(t, t->next.load())) {  // critical
  }
  return t;
}

int main(int argc, char** argv) {
  const int turns = argc > 1 ? static_cast<int>(std::strtol(argv[1], nullptr, 10)) : 20;
  for (auto& n : nodes) push(&n);
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; i++)
    threads.emplace_back([turns] {
      for (int k = 0; k < turns; k++) {
        Node* n = pop();
        if (!n) continue;
        const int owners = ++n->owners;
        assert(owners == 1);
        --n->owners;
        push(n);
      }
    });
  for (auto& t : threads) t.join();
}
