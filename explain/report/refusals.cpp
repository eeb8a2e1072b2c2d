#include "explain/report/refusals.hpp"

#include <fmt/format.h>

#include <iterator>

namespace stressmin {
namespace {

std::string first_few_of(const std::set<std::string>& names) {
  constexpr std::size_t kMostNamed = 3;
  if (names.size() <= kMostNamed) return fmt::to_string(fmt::join(names, ", "));
  return fmt::format("{} and {} more",
                     fmt::join(names.begin(), std::next(names.begin(), kMostNamed), ", "),
                     names.size() - kMostNamed);
}

}  // namespace

std::vector<std::string> describe(const Refusals& refusals) {
  std::vector<std::string> lines;
  if (!refusals.paths.empty()) {
    lines.push_back(fmt::format(
        "what the test does to {} cannot be kept private, and is refused; --real-files allows it",
        first_few_of(refusals.paths)));
  }
  if (!refusals.addresses.empty() || refusals.has_unknown_address) {
    lines.push_back(fmt::format(
        "{} outside its run, and finds nobody there; --real-network allows it",
        refusals.addresses.empty()
            ? "a library's constructor or a program that the test starts tries an address"
            : "the test tries " + first_few_of(refusals.addresses) + ','));
  }
  return lines;
}

std::string describe_lack_of_private_files(const std::string& path, const std::string& reason) {
  return fmt::format(
      "the test would change {}, and this machine allows no private files ({}); allow user "
      "namespaces, or give --real-files",
      path, reason);
}

}  // namespace stressmin
