// A weak reference is upgraded by an increment, which is undone if the count was zero. A second
// reader takes that passing increment for a living owner.

#include <array>

#include "scripts.hpp"

class Slot {
 public:
  /// Returns false if it has got a reference to an object that is destroyed.
  bool use() {
    Object& object = *current_;
    if (!upgrade(object)) return true;
    const bool is_alive = !object.is_destroyed;
    release(object);
    return is_alive;
  }

  void replace() { release(*current_.exchange(&objects_.at(++used_))); }

 private:
  struct Object {
    std::atomic<int> owners = 1;
    std::atomic<bool> is_destroyed = false;
  };

  static bool upgrade(Object& object) {
    if (kFixed) {
      int owners = object.owners;
      while (owners > 0 && !object.owners.compare_exchange_strong(owners, owners + 1)) {
      }
      return owners > 0;
    }
    if (object.owners++ > 0) return true;
    --object.owners;
    return false;
  }

  static void release(Object& object) {
    if (--object.owners == 0) object.is_destroyed = true;
  }

  std::array<Object, 512> objects_;
  std::atomic<std::size_t> used_ = 0;
  std::atomic<Object*> current_ = objects_.data();
};

int main(int argc, char** argv) {
  Slot slot;
  run_scripts(argc, argv, {"uur", "uur", "uur", "uur"}, [&](std::size_t /*thread*/, char letter) {
    if (letter == 'u') {
      STRESS_CALL("use") {
        const bool is_alive = slot.use();
        assert(is_alive);
      }
    } else {
      STRESS_CALL("replace") {
        slot.replace();
      }
    }
  });
}
