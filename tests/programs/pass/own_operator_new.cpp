// A program that counts its allocations sees none of stressmin's.
#include <atomic>
#include <cstdlib>
#include <new>

#include <stressmin/stressmin.hpp>

namespace {
std::atomic<int> allocations = 0;
}

void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }

STRESS_TEST(own_operator_new) {
  const int before = allocations;
  stressmin::stress(2, 2, [] {
    STRESS_CALL("a call with a name too long to be kept inline", 1234567890123456789) {
      ::operator delete(::operator new(8));
    }
  });
  STRESS_CHECK(allocations - before == 4);
}
