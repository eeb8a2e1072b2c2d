#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace stressmin {

/// So many bytes of a log stay in memory, so that short runs pay for their pages only once.
inline constexpr std::size_t kKeptOfALog = 4 << 20;

/// These take only whole pages.
void populate_pages(std::byte* begin, std::size_t size);
void release_pages(std::byte* begin, std::size_t size);

/// An array that only grows, in the memory behind its channel. Its pages take up memory once they
/// are written.
template <class T>
struct Log {
  std::size_t size;
  std::size_t last_size;
  std::size_t capacity;
  std::ptrdiff_t distance;  // to its items, which is the same wherever the memory is mapped
  bool overflowed;

  /// Returns where the next one can begin.
  std::byte* settle_at(std::byte* storage, std::size_t bytes) {
    distance = storage - reinterpret_cast<std::byte*>(this);
    capacity = bytes / sizeof(T);
    return storage + bytes;
  }

  /// Maps, in one go, as much as was used last time. A new process would fault for each page.
  void prepare() const {
    populate_pages(reinterpret_cast<std::byte*>(data()),
                   std::min(last_size * sizeof(T), kKeptOfALog));
  }

  void clear() {
    last_size = size;
    size = 0;
    overflowed = false;
  }

  void append(std::span<const T> items) {
    if (overflowed || items.size() > capacity - size) [[unlikely]] {
      overflowed = true;
      return;
    }
    std::memcpy(data() + size, items.data(), items.size_bytes());
    size += items.size();
  }

  /// Gives the memory of a long log's first `count` items back to the system. They are then zero.
  void release(std::size_t count) const {
    if (count * sizeof(T) > kKeptOfALog)
      release_pages(reinterpret_cast<std::byte*>(data()) + kKeptOfALog,
                    count * sizeof(T) - kKeptOfALog);
  }

  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(reinterpret_cast<std::intptr_t>(this) + distance);
  }
  [[nodiscard]] std::span<const T> items() const { return {data(), std::min(size, capacity)}; }
};

using ByteLog = Log<char>;

inline std::string_view text_of(const ByteLog& log) {
  return {log.items().data(), log.items().size()};
}

}  // namespace stressmin
