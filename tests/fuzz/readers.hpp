#pragma once

#include <string_view>

// What the fuzzers do with an input. The unit tests do the same with all that the fuzzers have
// found. Each returns whether the input was accepted. An Error is a refusal, and anything else a
// fault.

namespace stressmin::testing {

/// Takes the bytes as a whole file, and then as a format version and a plain body, which it packs
/// and gives a right checksum. An accepted trace goes through every report.
bool try_as_trace(std::string_view bytes);

bool try_as_settings(std::string_view bytes);

}  // namespace stressmin::testing
