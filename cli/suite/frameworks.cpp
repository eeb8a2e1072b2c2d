#include "cli/suite/frameworks.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <initializer_list>
#include <sstream>

#include "trace/symbols/elf_file.hpp"

namespace stressmin {
namespace {

using Words = Framework::Words;
using Arguments = Framework::Arguments;
using Names = std::initializer_list<std::string_view>;
using XmlTree = boost::property_tree::ptree;

bool is_among(std::string_view word, Names names) { return std::ranges::count(names, word) > 0; }

/// Returns "--name" for "--name=value".
std::string_view option_of(std::string_view word) { return word.substr(0, word.find('=')); }

std::string value_of(const std::string& word) { return word.substr(word.find('=') + 1); }

std::string without_backslashes(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at)
    plain += text[text[at] == '\\' && at + 1 < text.size() ? ++at : at];
  return plain;
}

Words lines_of(const std::string& text) {
  Words lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(std::move(line));
  return lines;
}

/// Returns the element `root` of the document that stands somewhere in the output.
std::optional<XmlTree> read_xml(const std::string& output, const std::string& root) {
  const std::size_t begin = output.find('<' + root);
  const std::size_t end = output.rfind("</" + root + '>');
  if (begin == std::string::npos) return std::nullopt;
  if (end == std::string::npos) return XmlTree();
  std::istringstream text(output.substr(begin, end + root.size() + 3 - begin));
  try {
    XmlTree document;
    boost::property_tree::read_xml(text, document);
    return document.get_child(root);
  } catch (const boost::property_tree::ptree_error&) {
    return std::nullopt;
  }
}

namespace googletest {

Arguments take_apart(const Words& arguments) {
  Arguments parts;
  for (const std::string& word : arguments) {
    if (option_of(word) == "--gtest_filter") {
      parts.selection = {word};
      parts.only_case = value_of(word);
    } else if (option_of(word) != "--gtest_output") {
      parts.others.push_back(word);
    }
  }
  return parts;
}

/// A suite's line reads "Suite.", and each of its cases is indented. Either may have a comment.
std::optional<Words> read_listing(const std::string& output, int status) {
  if (status != 0 || output.find("[==========]") != std::string::npos) return std::nullopt;
  Words cases;
  std::string suite;
  for (std::string& line : lines_of(output)) {
    line = line.substr(0, line.find("  # "));
    if (!line.starts_with("  ")) {
      suite = line.ends_with('.') ? line : "";
    } else if (!suite.empty()) {
      cases.push_back(suite + line.substr(2));
    }
  }
  return cases;
}

/// A filter has no escapes, so a wildcard stands for each character that has a meaning in one. An
/// exception that GoogleTest caught would have lost its place.
Words select(const Words& cases, std::size_t index) {
  std::string pattern = cases[index];
  std::ranges::replace_if(
      pattern, [](char c) { return c == ':' || c == '-' || c == '*'; }, '?');
  return {"--gtest_filter=" + pattern, "--gtest_catch_exceptions=0"};
}

}  // namespace googletest

namespace doctest {

Arguments take_apart(const Words& arguments) {
  Arguments parts;
  for (const std::string& word : arguments) {
    std::string_view option = option_of(word);
    option.remove_prefix(std::min(option.find_first_not_of('-'), option.size()));
    if (option.starts_with("dt-")) option.remove_prefix(3);
    if (!word.starts_with('-') || !is_among(option, {"test-case", "tc", "first", "f", "last", "l",
                                                     "reporters", "r", "out", "o"})) {
      parts.others.push_back(word);
    } else if (!is_among(option, {"reporters", "r", "out", "o"})) {
      parts.selection.push_back(word);
    }
  }
  if (parts.selection.size() == 1)
    parts.only_case = without_backslashes(value_of(parts.selection[0]));
  return parts;
}

std::optional<Words> read_listing(const std::string& output, int status) {
  const std::optional<XmlTree> root = read_xml(output, "doctest");
  if (status != 0 || !root || root->count("OverallResultsAsserts") > 0) return std::nullopt;
  Words cases;
  for (const auto& [tag, element] : *root) {
    if (tag == "TestCase") cases.push_back(element.get("<xmlattr>.name", ""));
  }
  return cases;
}

/// Names need not be unique, and patterns ignore case. Where a name will not do, its position does.
Words select(const Words& cases, std::size_t index) {
  const std::string& name = cases[index];
  const auto is_alike = [&](const std::string& other) {
    return ::strcasecmp(name.c_str(), other.c_str()) == 0;
  };
  if (!name.empty() && name.find_first_of(",*?\\\n\t") == std::string::npos &&
      std::ranges::count_if(cases, is_alike) == 1)
    return {"--dt-test-case=" + name};
  return {fmt::format("--dt-first={}", index + 1), fmt::format("--dt-last={}", index + 1)};
}

}  // namespace doctest

namespace catch2 {

/// A word that is neither an option nor an option's value selects cases.
Arguments take_apart(const Words& arguments) {
  Arguments parts;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (!word->starts_with('-')) {
      parts.selection.push_back(*word);
      continue;
    }
    const std::string_view option = option_of(*word);
    const bool is_flag =
        is_among(option, {"-s", "--success", "-a", "--abort", "-b", "--break", "-e", "--nothrow",
                          "-i", "--invisibles", "-#", "--filenames-as-tags", "--skip-benchmarks",
                          "--benchmark-no-analysis", "--allow-running-no-tests"});
    const bool has_value =
        !is_flag && option == *word && word + 1 != arguments.end() && !word[1].starts_with('-');
    Words& part = is_among(option, {"-f", "--input-file", "--shard-count", "--shard-index"})
                      ? parts.selection
                      : parts.others;
    if (!is_among(option,
                  {"-r", "--reporter", "-o", "--out", "--order", "--allow-running-no-tests"}))
      part.insert(part.end(), word, word + (has_value ? 2 : 1));
    if (has_value) ++word;
  }
  if (parts.selection.size() == 1) parts.only_case = without_backslashes(parts.selection[0]);
  return parts;
}

/// Version 2 prints a name on each line, and exits with their number.
std::optional<Words> read_lines(const std::string& output, int status) {
  constexpr std::size_t kHighestStatus = 255;
  Words cases = lines_of(output);
  if (static_cast<std::size_t>(status) != std::min(cases.size(), kHighestStatus) &&
      static_cast<std::size_t>(status) != cases.size() % (kHighestStatus + 1))
    return std::nullopt;
  for (std::string& name : cases) {
    if (name.starts_with("\"#") && name.ends_with('"')) name = name.substr(1, name.size() - 2);
  }
  return cases;
}

std::optional<Words> read_listing(const std::string& output, int status) {
  const std::optional<XmlTree> root = read_xml(output, "MatchingTests");
  if (status != 0 || !root) return std::nullopt;
  Words cases;
  for (const auto& [tag, element] : *root) {
    if (tag == "TestCase") cases.push_back(element.get("Name", ""));
  }
  return cases;
}

std::string pattern_for(const std::string& name) {
  std::string pattern =
      name.starts_with('-') || name.starts_with('/') || name.starts_with("exclude:") ? "\\" : "";
  for (const char letter : name) {
    if (std::string_view("\\,[]~\"").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

/// A star at either end of a pattern is a wildcard, and has no escape.
bool is_wildcard_for(std::string pattern, const std::string& name) {
  const bool is_open_before = pattern.starts_with('*');
  if (is_open_before) pattern.erase(0, 1);
  const bool is_open_after = pattern.ends_with('*');
  if (is_open_after) pattern.pop_back();
  if (is_open_before && is_open_after) return boost::icontains(name, pattern);
  return (is_open_before && boost::iends_with(name, pattern)) ||
         (is_open_after && boost::istarts_with(name, pattern));
}

Words select(const Words& cases, std::size_t index) {
  const std::string& name = cases[index];
  Words patterns = {pattern_for(name)};
  for (const std::string& other : cases) {
    if (other != name && is_wildcard_for(name, other) && !is_wildcard_for(other, name))
      patterns.push_back('~' + pattern_for(other));
  }
  return patterns;
}

/// Without the option, version 3 fails if its one case has skipped itself.
Words select_in_version_3(const Words& cases, std::size_t index) {
  Words words = select(cases, index);
  words.emplace_back("--allow-running-no-tests");
  return words;
}

}  // namespace catch2

namespace boost_test {

Arguments take_apart(const Words& arguments) {
  Arguments parts;
  for (const std::string& word : arguments) {
    const bool is_own = std::ranges::count(parts.others, "--") == 0;
    if (is_own && is_among(option_of(word), {"--run_test", "-t"})) parts.selection.push_back(word);
    if (!is_own || !is_among(option_of(word), {"--catch_system_errors", "--logger", "--log_format",
                                               "--log_sink", "--output_format"}))
      parts.others.push_back(word);
  }
  return parts;
}

/// Each level is indented by four spaces, and a star follows the name of whatever is enabled.
std::optional<Words> read_listing(const std::string& output, int status) {
  constexpr std::size_t kIndent = 4;
  if (status != 0 || output.find("*** ") != std::string::npos) return std::nullopt;
  Words cases;
  Words path;
  for (const std::string& line : lines_of(output)) {
    const std::size_t indent = line.find_first_not_of(' ');
    const std::size_t star = line.find('*');
    if (star == std::string::npos || star > line.find(": ") || indent > path.size() * kIndent)
      continue;
    if (indent == path.size() * kIndent && !cases.empty()) cases.pop_back();  // It was a suite.
    path.resize(indent / kIndent);
    path.push_back(line.substr(indent, star - indent));
    cases.push_back(fmt::to_string(fmt::join(path, "/")));
  }
  return cases;
}

/// A crash that Boost.Test caught would have lost its place.
Words select(const Words& cases, std::size_t index) {
  return {"--run_test=" + cases[index], "--catch_system_errors=no"};
}

}  // namespace boost_test

/// This is the runner that libuv has, and that projects around it have copied.
namespace libuv {

Arguments take_apart(const Words& arguments) { return {.selection = arguments}; }

std::optional<Words> read_listing(const std::string& output, int status) {
  if (status != 0) return std::nullopt;
  Words cases = lines_of(output);
  for (std::string& line : cases) line = line.substr(0, line.find(' '));
  return cases;
}

Words select(const Words& cases, std::size_t index) { return {cases[index]}; }

}  // namespace libuv

}  // namespace

std::span<const Framework> all_frameworks() {
  static const std::vector<Framework> frameworks = {
      {"GoogleTest",
       {"GTEST_TOTAL_SHARDS", "MakeAndRegisterTestInfo"},
       googletest::take_apart,
       {"--gtest_list_tests"},
       true,
       googletest::read_listing,
       googletest::select},
      {"doctest",
       {"[doctest] ", "_ZN7doctest6detail7regTest"},
       doctest::take_apart,
       {"--dt-list-test-cases", "--dt-reporters=xml"},
       true,
       doctest::read_listing,
       doctest::select},
      {"Catch2 2",
       {"list all/matching test cases names only"},
       catch2::take_apart,
       {"--list-test-names-only"},
       true,
       catch2::read_lines,
       catch2::select},
      {"Catch2 3",
       {"list all listeners", "_ZN5Catch7AutoRegC"},
       catch2::take_apart,
       {"--list-tests", "--reporter", "xml", "--order", "decl"},
       true,
       catch2::read_listing,
       catch2::select_in_version_3},
      {"Boost.Test",
       {"Lists the content of test tree", "auto_test_unit_registrar",
        "_ZN5boost9unit_test14unit_test_main"},
       boost_test::take_apart,
       {"--list_content"},
       false,
       boost_test::read_listing,
       boost_test::select},
      {"libuv",
       {"No test part with that name"},
       libuv::take_apart,
       {"--list"},
       false,
       libuv::read_listing,
       libuv::select,
       7},
  };
  return frameworks;
}

const Framework* framework_of(const std::string& path) {
  const ElfFile file(path);
  for (const Framework& framework : all_frameworks()) {
    for (const char* section : {".dynstr", ".rodata"}) {
      const std::span<const std::uint8_t> bytes = file.section(section).bytes;
      const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      if (std::ranges::any_of(framework.marks, [&](std::string_view mark) {
            return text.find(mark) != std::string_view::npos;
          }))
        return &framework;
    }
  }
  return nullptr;
}

bool asks_for_listing(std::span<const std::string> arguments) {
  return std::ranges::any_of(arguments, [](const std::string& word) {
    return is_among(option_of(word), {"--gtest_list_tests", "--list-test-cases",
                                      "--list-test-suites", "--list-reporters", "--list-tests",
                                      "--list-test-names-only", "--list_content"});
  });
}

EnvironmentChanges without_report_files(EnvironmentChanges changes) {
  for (const char* name :
       {"GTEST_OUTPUT", "XML_OUTPUT_FILE", "TEST_PREMATURE_EXIT_FILE", "GTEST_SHARD_STATUS_FILE",
        "BOOST_TEST_LOGGER", "BOOST_TEST_LOG_SINK", "BOOST_TEST_REPORT_SINK"})
    changes.push_back({VariableChange::Kind::unset, name});
  return changes;
}

}  // namespace stressmin
