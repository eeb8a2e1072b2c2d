#include <algorithm>
#include <regex>

#include "os/files.hpp"
#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

/// Returns the first group of each match.
Words matches_in(const std::string& path, const std::regex& pattern) {
  const std::string text = read_file(path);
  return {std::sregex_token_iterator(text.begin(), text.end(), pattern, 1), {}};
}

TEST(Layout, EachFolderUsesOnlyThoseAboveItInTheDesign) {
  const Words folders =
      matches_in(source_path("docs/design.md"), std::regex(R"(\n\| `(\w+)/` \|)"));
  ASSERT_EQ(folders.back(), "cli");
  const std::regex include(R"(\n#include "(\w+)/)");
  for (auto folder = folders.begin(); folder != folders.end(); ++folder) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(source_path(*folder))) {
      if (!file.is_regular_file()) continue;
      for (const std::string& used : matches_in(file.path(), include)) {
        EXPECT_TRUE(used == "stressmin" || std::count(folders.begin(), folder + 1, used) == 1)
            << file.path() << " includes " << used;
      }
    }
  }
}

}  // namespace
}  // namespace stressmin::testing
