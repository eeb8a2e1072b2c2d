#pragma once

#include <chrono>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "explain/report/text.hpp"

namespace stressmin {

/// What `stressmin reproduce` has found out.
struct NativeReproduction {
  struct Delay {
    std::string location;
    std::string function;
    std::chrono::microseconds length{};
    std::uint32_t first_arrival = 0;
    std::optional<std::uint32_t> arrivals;  // that are delayed, unless all are
  };

  std::string title;
  std::string failure;
  std::string patch;          // the path of the file
  std::vector<Delay> delays;  // none if the test fails often enough as it is
  std::uint32_t runs = 0;     // of each of the two builds
  std::uint32_t failures = 0;
  std::uint32_t failures_without = 0;
  std::uint32_t other_failures_without = 0;
  bool needs_address_sanitizer = false;
  std::string sanitizer_options;  // without which it does not notice the failure
};

void write_reproduction(std::ostream& out, const NativeReproduction& result,
                        const TextStyle& style);
std::string to_json(const NativeReproduction& result);

}  // namespace stressmin
