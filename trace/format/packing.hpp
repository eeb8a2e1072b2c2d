#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <streambuf>
#include <string>
#include <string_view>
#include <vector>

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

// The zstd layer of the trace file. Both directions stream, so the plain bytes never exist as a
// whole.

namespace stressmin {

/// Returns how far a body of this size may expand. The writer pads one that would go further, so a
/// small file never stands for a large trace.
constexpr std::uint64_t expansion_limit(std::uint64_t packed_size) {
  return (1 << 20) + 256 * packed_size;
}

class Packer final : public std::streambuf {
 public:
  Packer();

  std::string finish() &&;

 private:
  int_type overflow(int_type c) override;
  void flush(bool is_last);

  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
  std::vector<char> pending_;
  std::uint64_t plain_size_ = 0;
  std::string packed_;
};

class Unpacker {
 public:
  struct Damaged {};
  struct TooLarge {};

  Unpacker(std::string_view packed, std::uint64_t limit);

  /// Throws one of the two above.
  void read(std::span<char> bytes);
  [[nodiscard]] std::uint64_t room() const { return room_; }
  [[nodiscard]] bool at_end();

 private:
  /// Returns false at the end of the frame.
  bool refill();

  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> context_;
  std::string_view packed_;
  std::uint64_t room_;
  std::vector<char> buffer_;
  std::string_view unread_;
  bool has_ended_ = false;
};

}  // namespace stressmin
