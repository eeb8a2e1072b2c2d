#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace stressmin {

/// These have the order and the values of the compilers' __ATOMIC_ constants.
enum class MemoryOrder : std::uint8_t { relaxed, consume, acquire, release, acq_rel, seq_cst };

constexpr bool acquires(MemoryOrder order) {
  return order != MemoryOrder::relaxed && order != MemoryOrder::release;
}
constexpr bool releases(MemoryOrder order) { return order >= MemoryOrder::release; }

/// Returns the weakest order that does all that either does.
constexpr MemoryOrder combined(MemoryOrder a, MemoryOrder b) {
  const MemoryOrder higher = std::max(a, b);
  return higher == MemoryOrder::release && (acquires(a) || acquires(b)) ? MemoryOrder::acq_rel
                                                                        : higher;
}

constexpr std::string_view name_of(MemoryOrder order) {
  constexpr std::array kNames = {"relaxed", "consume", "acquire", "release", "acq_rel", "seq_cst"};
  return kNames.at(static_cast<std::size_t>(order));
}

/// What atomics may do, from the strongest model to the weakest. Trace files store these numbers.
enum class MemoryModel : std::uint8_t {
  sc,
  x86,
  cpp17,  // A thread's own later stores continue its release sequence.
  cpp,
};

constexpr std::string_view name_of(MemoryModel model) {
  constexpr std::array kNames = {"sc", "x86", "c++", "c++"};
  return kNames.at(static_cast<std::size_t>(model));
}

/// An atomic keeps so many of its stores. The *lag* of an access is the number of newer stores
/// than the one that it reads, or goes in after. An access with a lag is a *weak choice*.
inline constexpr std::uint8_t kStoresKept = 8;

}  // namespace stressmin
