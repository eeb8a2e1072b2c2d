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

/// Expects that no file in one of these folders includes one from a later folder.
void expect_layers(const Words& folders) {
  const std::regex include(R"(\n#include "([^"]+))");
  for (auto folder = folders.begin(); folder != folders.end(); ++folder) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(source_path(*folder))) {
      if (!file.is_regular_file()) continue;
      for (const std::string& used : matches_in(file.path(), include)) {
        EXPECT_TRUE(std::none_of(folder + 1, folders.end(),
                                 [&](const std::string& later) { return used.starts_with(later); }))
            << file.path() << " includes " << used;
      }
    }
  }
}

Words folders_of_the_design() {
  return matches_in(source_path("docs/design.md"), std::regex(R"(\n\| `(\w+/)` \|)"));
}

TEST(Layout, TheDesignListsEachFolderOfCode) {
  Words listed = folders_of_the_design();
  EXPECT_EQ(listed.size(), 9U);
  listed.insert(listed.end(), {"bench/", "examples/", "tests/"});
  Words built;
  for (const auto& entry : std::filesystem::directory_iterator(source_path(""))) {
    if (std::filesystem::exists(entry.path() / "CMakeLists.txt"))
      built.push_back(entry.path().filename().string() + '/');
  }
  EXPECT_TRUE(std::ranges::is_permutation(listed, built)) << ::testing::PrintToString(built);
}

TEST(Layout, EachFolderUsesOnlyThoseAboveItInTheDesign) {
  Words folders = folders_of_the_design();
  folders.insert(folders.end(), {"bench/", "tests/"});
  expect_layers(folders);
}

TEST(Layout, ThePartsOfAFolderAreLayeredToo) {
  expect_layers({"monitor/weak/", "monitor/engine/", "monitor/kernel/", "monitor/interpose/",
                 "monitor/binary/"});
  expect_layers({"search/analysis/", "search/schedulers/", "search/planners/", "search/generate/"});
  expect_layers({"explain/facts/", "explain/cause/", "explain/report/"});
  expect_layers({"cli/session/", "cli/suite/", "cli/reproduce/"});
}

TEST(Layout, NothingThatSearchesReducesOrExplainsKnowsOfMutants) {
  const std::regex mention(R"(([Mm]utant|\bOperators?\b|[Ii]nterceptor))");
  for (const char* folder : {"search/", "ddmin/", "explain/facts/", "explain/cause/"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(source_path(folder))) {
      if (!file.is_regular_file() || file.path().parent_path().filename() == "mutate") continue;
      EXPECT_EQ(matches_in(file.path(), mention), Words()) << file.path();
    }
  }
}

TEST(Layout, WhatWorksOnRunsKnowsNothingOfTheEngine) {
  const std::regex include(R"(\n#include "(monitor/[^"]+))");
  for (const char* folder : {"search/", "ddmin/", "explain/facts/", "explain/cause/"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(source_path(folder))) {
      if (!file.is_regular_file()) continue;
      EXPECT_EQ(matches_in(file.path(), include), Words()) << file.path();
    }
  }
}

}  // namespace
}  // namespace stressmin::testing
