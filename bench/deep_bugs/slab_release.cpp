// A slab allocator frees a slab when its last object is returned. An allocation takes a reference
// to the newest slab by incrementing its count, and undoes that if the count was zero. Until it has
// undone it, a second allocation sees a count of one, and takes an object from the dying slab.
// The bug needs up to three preemptions. The code uses atomics and a read-write lock, and has no
// data race other than the use after free.

#include <array>
#include <atomic>
#include <mutex>
#include <shared_mutex>

#include "suite.hpp"

namespace {

template <bool Fixed>
class SlabAllocator {
  static constexpr int kObjects = 128;
  struct Slab;

 public:
  struct Object {
    Slab* slab;
    std::array<int, 4> words;
  };

  Object* allocate() {
    Slab* slab = acquire_newest();
    if (slab != nullptr) {
      const int index = slab->handed_out++;
      if (index < kObjects) return slab->object(index);
      release(slab);
    }
    slab = new Slab;
    const std::lock_guard lock(mutex_);
    newest_ = slab;
    return slab->object(0);
  }

  void deallocate(Object* object) { release(object->slab); }

 private:
  /// A new slab counts its first object as handed out. No object is used twice.
  struct Slab {
    Object* object(int index) {
      objects[index].slab = this;
      return &objects[index];
    }

    std::atomic<int> references = 1;
    std::atomic<int> handed_out = 1;
    std::array<Object, kObjects> objects;
  };

  static bool try_reference(Slab& slab) {
    if (Fixed) {
      for (int count = slab.references; count > 0;) {
        if (slab.references.compare_exchange_strong(count, count + 1)) return true;
      }
      return false;
    }
    if (slab.references++ > 0) return true;
    --slab.references;
    return false;
  }

  Slab* acquire_newest() {
    const std::shared_lock lock(mutex_);
    return newest_ != nullptr && try_reference(*newest_) ? newest_ : nullptr;
  }

  void release(Slab* slab) {
    if (--slab->references > 0) return;
    {
      const std::lock_guard lock(mutex_);
      if (newest_ == slab) newest_ = nullptr;
    }
    delete slab;
  }

  std::shared_mutex mutex_;
  Slab* newest_ = nullptr;
};

template <bool Fixed>
void slab_release() {
  using Allocator = SlabAllocator<Fixed>;
  constexpr int kThreads = 3;
  constexpr int kBatches = 5;
  constexpr int kLargestBatch = 32;
  Allocator allocator;
  run_threads(kThreads, [&](int thread) {
    std::array<typename Allocator::Object*, kLargestBatch> held;
    for (int batch = 0; batch < kBatches; ++batch) {
      const int count = 1 + stressmin::pick(kLargestBatch);
      for (int i = 0; i < count; ++i) {
        held[i] = allocator.allocate();
        held[i]->words.fill(thread);
      }
      for (int i = 0; i < count; ++i) {
        for (const int word : held[i]->words) STRESS_CHECK(word == thread);
        allocator.deallocate(held[i]);
      }
    }
  });
}

}  // namespace

DEEP_BUG(slab_release)
