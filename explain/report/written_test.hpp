#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trace/run.hpp"

namespace stressmin {

/// The test's `linearizable`, as the user wrote it.
struct WrittenTest {
  std::string preamble;  // what comes before it in its STRESS_TEST
  std::string factory;
  /// This maps each method's name, in quotes, to the callable and the generators.
  std::map<std::string, std::vector<std::string>> methods;
};

/// Returns an empty test if the source is gone.
WrittenTest find_written_test(const Run& run);

/// Writes the next values in place of the picks in `text`. Returns false if there are too few.
bool write_picks_in(std::string& text, std::span<const std::uint32_t>& values);

/// Returns the arguments of a call as its generators would write them, since not every value is
/// shown as C++. Nothing if the generators cannot be followed.
std::optional<std::vector<std::string>> quote_arguments(std::vector<std::string> shown,
                                                        std::span<const std::string> generators,
                                                        std::span<const std::uint32_t> picks);

}  // namespace stressmin
