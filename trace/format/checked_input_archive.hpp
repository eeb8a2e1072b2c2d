#pragma once

#include <algorithm>
#include <type_traits>

#include "trace/format/archive.hpp"
#include "trace/format/packing.hpp"

namespace stressmin {
class CheckedInputArchive;
}

template <>
struct cereal::traits::detail::get_output_from_input<stressmin::CheckedInputArchive> {
  using type = cereal::PortableBinaryOutputArchive;
};

namespace stressmin {

/// Reads what Cereal's portable binary archive has written, but believes no length: a table grows
/// only as its elements arrive.
class CheckedInputArchive
    : public cereal::InputArchive<CheckedInputArchive, cereal::AllowEmptyClassElision> {
 public:
  /// One that `skims` keeps no tables, and so shows cheaply whether all of them are there.
  CheckedInputArchive(Unpacker& source, std::uint64_t version, bool skims)
      : InputArchive(this), source(source), version(version), skims(skims) {
    bool is_little_endian = false;
    (*this)(is_little_endian);
    if (!is_little_endian) throw Unpacker::Damaged();
  }

  std::uint64_t read_length() {
    std::uint64_t length = 0;
    (*this)(length);
    if (length > source.room()) throw Unpacker::TooLarge();
    return length;
  }

  Unpacker& source;
  const std::uint64_t version;
  const bool skims;
};

template <class Number>
std::enable_if_t<std::is_arithmetic_v<Number>> load(CheckedInputArchive& archive, Number& number) {
  std::conditional_t<std::is_same_v<Number, bool>, std::uint8_t, Number> stored{};
  archive.source.read({reinterpret_cast<char*>(&stored), sizeof stored});
  number = static_cast<Number>(stored);
}

template <class Value>
void load(CheckedInputArchive& archive, cereal::NameValuePair<Value>& pair) {
  archive(pair.value);
}

template <class Element>
void load(CheckedInputArchive& archive, std::vector<Element>& table) {
  for (std::uint64_t left = archive.read_length(); left > 0; --left) {
    if (archive.skims) table.clear();
    archive(table.emplace_back());
  }
}

inline void load(CheckedInputArchive& archive, std::string& text) {
  constexpr std::uint64_t kPiece = 4096;
  for (std::uint64_t left = archive.read_length(); left > 0; left -= std::min(left, kPiece)) {
    const std::size_t size = archive.skims ? 0 : text.size();
    text.resize(size + std::min(left, kPiece));
    archive.source.read(std::span(text).subspan(size));
  }
}

}  // namespace stressmin
