#include "trace/format/packing.hpp"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <bit>

#include "os/error.hpp"

namespace stressmin {

Packer::Packer() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx), pending_(ZSTD_CStreamInSize()) {
  // The default level leaves far more, for a saving that is small beside recording the run.
  constexpr int kLevel = 9;
  constexpr int kWindow = 21;
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, kLevel);
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_windowLog, kWindow);
  setp(pending_.data(), pending_.data() + pending_.size());
}

std::string Packer::finish() && {
  flush(true);
  std::uint32_t padding = 0;
  while (expansion_limit(packed_.size() + padding) < plain_size_) padding += 1024;
  if (padding != 0) {
    const auto header = std::bit_cast<std::array<char, 8>>(
        std::array<std::uint32_t, 2>{ZSTD_MAGIC_SKIPPABLE_START, padding});
    packed_.append(header.data(), header.size()).append(padding, '\0');
  }
  return std::move(packed_);
}

Packer::int_type Packer::overflow(int_type c) {
  flush(false);
  return sputc(traits_type::to_char_type(c));
}

void Packer::flush(bool is_last) {
  ZSTD_inBuffer in{pbase(), static_cast<std::size_t>(pptr() - pbase()), 0};
  plain_size_ += in.size;
  for (std::size_t left = 1; in.pos < in.size || (is_last && left != 0);) {
    const std::size_t size = packed_.size();
    packed_.resize(size + ZSTD_CStreamOutSize());
    ZSTD_outBuffer out{packed_.data(), packed_.size(), size};
    left = ZSTD_compressStream2(context_.get(), &out, &in, is_last ? ZSTD_e_end : ZSTD_e_continue);
    if (ZSTD_isError(left) != 0)
      throw Error(std::string("cannot compress the trace: ") + ZSTD_getErrorName(left));
    packed_.resize(out.pos);
  }
  setp(pbase(), epptr());
}

Unpacker::Unpacker(std::string_view packed, std::uint64_t limit)
    : context_(ZSTD_createDCtx(), ZSTD_freeDCtx),
      packed_(packed),
      room_(limit),
      buffer_(ZSTD_DStreamOutSize()) {
  constexpr int kLargestWindow = 22;  // twice what the writer uses; a header could ask for 128 MiB
  ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, kLargestWindow);
}

void Unpacker::read(std::span<char> bytes) {
  if (bytes.size() > room_) throw TooLarge();
  room_ -= bytes.size();
  while (!bytes.empty()) {
    if (unread_.empty() && !refill()) throw Damaged();
    const std::size_t count = unread_.copy(bytes.data(), bytes.size());
    unread_.remove_prefix(count);
    bytes = bytes.subspan(count);
  }
}

bool Unpacker::at_end() { return unread_.empty() && !refill(); }

bool Unpacker::refill() {
  while (unread_.empty() && !has_ended_) {
    ZSTD_inBuffer in{packed_.data(), packed_.size(), 0};
    ZSTD_outBuffer out{buffer_.data(), buffer_.size(), 0};
    const std::size_t wanted = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(wanted) != 0 || (wanted != 0 && in.pos + out.pos == 0)) throw Damaged();
    packed_.remove_prefix(in.pos);
    unread_ = {buffer_.data(), out.pos};
    has_ended_ = wanted == 0;
  }
  return !unread_.empty();
}

}  // namespace stressmin
