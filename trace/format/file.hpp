#pragma once

#include <string>
#include <string_view>

#include "trace/trace.hpp"

namespace stressmin {

inline constexpr std::uint32_t kTraceFormatVersion = 4;

std::string encode_trace(const Trace& trace);

/// Returns the file around a packed body.
std::string with_header(std::string_view packed, std::uint32_t version);

/// Throws an Error that says what is wrong with the bytes, calling them `name`.
Trace decode_trace(std::string_view bytes, const std::string& name);

Trace load_trace(const std::string& path);
void save_trace(const Trace& trace, const std::string& path);

}  // namespace stressmin
