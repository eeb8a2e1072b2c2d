#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "os/environment.hpp"

namespace stressmin {

/// How the programs of one test framework list their cases, and are told to run just one.
struct Framework {
  using Words = std::vector<std::string>;

  /// A command line, taken apart. The options that would redirect or reformat the framework's
  /// reports are in neither part.
  struct Arguments {
    Words selection;  // the words that choose cases
    Words others;
    std::optional<std::string> only_case;  // if the selection looks like a single name
  };

  std::string_view name;
  /// A program uses the framework if its constants or its imports hold one of these.
  std::vector<std::string_view> marks;
  Arguments (*take_apart)(const Words& arguments);
  Words listing_options;
  bool lists_selection = true;  // Its listing leaves out the cases that are not selected.
  /// Returns nothing unless the output is a listing.
  std::optional<Words> (*read_listing)(const std::string& output, int status);
  /// Returns the options that run one of the listed cases.
  Words (*select)(const Words& cases, std::size_t index);
  int skip_status = 0;  // with which a case says that it does not apply
};

std::span<const Framework> all_frameworks();

/// Returns the framework of a program, or null if it has none that is known.
const Framework* framework_of(const std::string& path);

/// Returns whether these arguments make some framework list its cases and run none.
bool asks_for_listing(std::span<const std::string> arguments);

/// Adds the removal of the variables that have a framework write a file, even for a listing.
EnvironmentChanges without_report_files(EnvironmentChanges changes);

}  // namespace stressmin
