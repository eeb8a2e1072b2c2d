// A reader hands its hazard from one slot to another, against the direction in which a writer scans
// them. The scan can then miss both.

#include <array>

#include "scripts.hpp"

class Cell {
 public:
  bool read(std::size_t thread) {
    std::atomic<Node*>& first = hazards_.at(thread)[kFixed ? 0 : 1];
    std::atomic<Node*>& kept = hazards_.at(thread)[kFixed ? 1 : 0];
    Node* node = nullptr;
    do {
      first = node = current_;
    } while (node != current_);
    kept = node;
    first = nullptr;
    const bool is_alive = !node->is_freed;
    kept = nullptr;
    return is_alive;
  }

  void replace() {
    Node* old = current_.exchange(&nodes_.at(++used_));
    for (const auto& slots : hazards_) {
      if (slots[0] == old || slots[1] == old) return;
    }
    old->is_freed = true;
  }

 private:
  struct Node {
    std::atomic<bool> is_freed = false;
  };

  std::array<Node, 512> nodes_;
  std::atomic<std::size_t> used_ = 0;
  std::atomic<Node*> current_ = nodes_.data();
  std::array<std::array<std::atomic<Node*>, 2>, 4> hazards_{};
};

int main(int argc, char** argv) {
  Cell cell;
  run_scripts(argc, argv, {"rw", "rw", "rw", "rw"}, [&](std::size_t thread, char letter) {
    if (letter == 'r') {
      STRESS_CALL("read") {
        const bool is_alive = cell.read(thread);
        assert(is_alive);
      }
    } else {
      STRESS_CALL("replace") {
        cell.replace();
      }
    }
  });
}
