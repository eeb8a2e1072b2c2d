#pragma once

#include <cstdint>
#include <span>

namespace stressmin {

/// A system call that acts on one file without opening it, and which of its arguments say where.
struct FileCall {
  enum class Effect : std::uint8_t { look, modify, set_status, set_times, create, remove };

  static constexpr std::int8_t kNo = -1;

  std::uint32_t number;
  Effect effect;
  std::int8_t directory;  // or the file's own descriptor, if there is no path
  std::int8_t path;
  bool follows_link;
  std::int8_t flags = kNo;  // that may have AT_SYMLINK_NOFOLLOW
};

std::span<const FileCall> all_file_calls();

/// Returns null for any other system call.
const FileCall* find_file_call(long number);

}  // namespace stressmin
