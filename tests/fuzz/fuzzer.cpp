// libFuzzer's entry. STRESSMIN_READER is one of the functions in readers.hpp.

#include <cstddef>
#include <cstdint>

#include "tests/fuzz/readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  stressmin::testing::STRESSMIN_READER({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
