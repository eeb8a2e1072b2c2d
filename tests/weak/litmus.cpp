#include "tests/weak/litmus.hpp"

#include <algorithm>
#include <map>
#include <regex>
#include <sstream>

namespace stressmin::testing {

Litmus::Litmus(const std::string& text) : threads(1) {
  using enum MemoryOrder;
  const std::map<std::string, MemoryOrder> orders = {{"", relaxed},    {"rlx", relaxed},
                                                     {"acq", acquire}, {"rel", release},
                                                     {"ar", acq_rel},  {"sc", seq_cst}};
  static const std::regex pattern(
      R"(([RWXACF])([a-z])?(?:[=+](?:(\d+)>)?(\d+))?:(\w+)(?:/(\w+))?)");
  for (const std::string& word : split_at(text, ' ')) {
    std::smatch parts;
    if (!std::regex_match(word, parts, pattern)) {
      threads.emplace_back();
      continue;
    }
    const char location = parts[2].str()[0];
    const bool reads = word[0] != 'W' && word[0] != 'F';
    threads.back().push_back({word[0], location, std::stoi('0' + parts[3].str()),
                              std::stoi('0' + parts[4].str()), orders.at(parts[5]),
                              orders.at(parts[6]), reads ? registers++ : -1});
    if (location != 0 && locations.find(location) == std::string::npos) locations += location;
  }
  std::ranges::sort(locations);
}

std::vector<std::vector<std::string>> rows_of(const std::string& text) {
  std::vector<std::vector<std::string>> rows;
  for (const std::string& line : split_at(text, '\n')) {
    if (!line.starts_with('#')) rows.push_back(split_at(line, '\t'));
  }
  return rows;
}

std::vector<std::string> split_at(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

}  // namespace stressmin::testing
