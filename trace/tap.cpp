#include "trace/tap.hpp"

#include <strings.h>

#include <algorithm>
#include <cctype>

namespace stressmin {
namespace {

bool is_excused(std::string_view line) {
  const std::size_t mark = line.find('#');
  if (mark == std::string_view::npos) return false;
  const std::string word(
      line.substr(std::min(line.find_first_not_of(' ', mark + 1), line.size()), 4));
  return ::strcasecmp(word.c_str(), "todo") == 0;
}

}  // namespace

TapOutput read_tap(std::string_view output) {
  TapOutput read;
  while (!output.empty()) {
    const std::string_view line = output.substr(0, output.find('\n'));
    output.remove_prefix(std::min(line.size() + 1, output.size()));
    read.has_plan |= line.starts_with("1..") && line.size() > 3 &&
                     std::isdigit(static_cast<unsigned char>(line[3])) != 0;
    const bool fails =
        (line.starts_with("not ok") && !is_excused(line)) || line.starts_with("Bail out!");
    if (fails && !read.failure) read.failure = line;
  }
  if (!read.has_plan) read.failure.reset();
  return read;
}

}  // namespace stressmin
