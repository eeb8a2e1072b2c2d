#include "cli/session/own_suppressions.hpp"

#include <algorithm>
#include <filesystem>

#include "os/error.hpp"

namespace stressmin {

Suppressions own_suppressions_of(const Program& program, const Handshake& handshake) {
  namespace fs = std::filesystem;
  Suppressions entries =
      parse_suppressions(handshake.default_suppressions, "__tsan_default_suppressions");
  const std::string file = suppressions_file_in(handshake.default_options + ' ' +
                                                value_after(program.environment, "TSAN_OPTIONS"));
  if (file.empty()) return entries;
  fs::path path = fs::path(program.directory) / file;
  if (const fs::path beside = fs::path(program.path).parent_path() / file;
      !fs::exists(path) && fs::exists(beside))
    path = beside;
  try {
    std::ranges::move(read_suppressions(path), std::back_inserter(entries));
  } catch (const Error& error) {
    throw Error(std::string("the suppressions of TSAN_OPTIONS: ") + error.what());
  }
  return entries;
}

}  // namespace stressmin
