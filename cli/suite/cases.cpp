#include "cli/suite/cases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "harness/driver/process_executor.hpp"
#include "harness/driver/program.hpp"
#include "os/error.hpp"
#include "os/sandbox/command.hpp"
#include "trace/symbols/elf_file.hpp"

namespace stressmin {
namespace {

/// A program that has not listed its cases by then is searched whole.
constexpr std::chrono::seconds kTimeToList{20};

/// The arguments of such a program are options of stressmin's, of which only --test applies here.
std::vector<Case> stress_tests_of(const Case& whole, const std::vector<std::string>& names) {
  const std::vector<std::string>& words = whole.program.arguments;
  std::optional<std::string> only;
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (words[at] == "--test" && at + 1 < words.size()) only = words[at + 1];
    if (words[at].starts_with("--test=")) only = words[at].substr(words[at].find('=') + 1);
  }
  std::vector<Case> cases;
  for (const std::string& name : names) {
    if (only && name != *only) continue;
    Case& added = cases.emplace_back(whole);
    if (!only) added.name = name;
    added.program.test = name;
    added.program.arguments.clear();
  }
  if (cases.empty()) throw Error("the program has no STRESS_TEST(" + only.value_or("") + ")");
  return cases;
}

/// GoogleTest lists the cases that it will not run, too.
bool is_disabled_by_name(const std::string& name, const std::vector<std::string>& arguments) {
  return (name.starts_with("DISABLED_") || name.find(".DISABLED_") != std::string::npos ||
          name.find("/DISABLED_") != std::string::npos) &&
         std::ranges::count(arguments, "--gtest_also_run_disabled_tests") == 0;
}

}  // namespace

std::vector<Case> CaseFinder::cases_of(const SuiteEntry& entry) {
  if (entry.command.empty()) throw Error("its program has not been built");
  if (!std::filesystem::is_directory(entry.directory))
    throw Error("its working directory " + entry.directory + " does not exist");
  KnownProgram& known = program_of(entry);
  Case whole{entry.name, known.program, entry.pass_rule};
  whole.program.arguments.assign(entry.command.begin() + 1, entry.command.end());
  whole.program.directory = entry.directory;
  whole.program.environment = entry.environment;
  if (!known.stress_tests.empty()) return stress_tests_of(whole, known.stress_tests);
  if (known.framework == nullptr) return {whole};
  if (whole.pass_rule.skip_status == 0) whole.pass_rule.skip_status = known.framework->skip_status;
  // Such a rule is about the whole command, and need not hold for each of its cases.
  if (entry.pass_rule.ignores_checks()) return {whole};
  // With these, a case that is run by itself might belong to another shard, and so not run.
  for (const char* name : {"GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX"}) {
    if (!value_after(entry.environment, name).empty())
      whole.program.environment.push_back({VariableChange::Kind::unset, name});
  }
  return split(known, entry, whole);
}

CaseFinder::KnownProgram& CaseFinder::program_of(const SuiteEntry& entry) {
  const std::string& name = entry.command.front();
  const std::string path = name.find('/') == std::string::npos
                               ? name
                               : (std::filesystem::path(entry.directory) / name).string();
  if (const auto found = programs_.find(path); found != programs_.end()) return found->second;
  KnownProgram known{find_program(path, {}, watch_)};
  known.program.directory = entry.directory;
  known.program.environment = entry.environment;
  known.program.access = access_;
  ElfFile file(known.program.path);
  if (file.imports("_ZN9stressmin6detail9run_testsEiPPc")) {
    known.stress_tests = ProcessExecutor(known.program, 1).list_tests();
    std::erase(known.stress_tests, "");
  } else {
    known.framework = framework_of(known.program.path);
  }
  return programs_.emplace(path, std::move(known)).first->second;
}

const std::optional<Framework::Words>& CaseFinder::listing(KnownProgram& known,
                                                           const SuiteEntry& entry,
                                                           const Words& arguments) {
  Words command = {known.program.path};
  for (const Words* words : {&known.framework->listing_options, &arguments})
    command.insert(command.end(), words->begin(), words->end());
  const auto [place, is_new] = known.listings.try_emplace({entry.environment, command});
  if (is_new) {
    const CommandResult result =
        run_command({command, entry.directory, without_report_files(entry.environment),
                     known.program.access, kTimeToList});
    place->second = known.framework->read_listing(result.output, result.status);
  }
  return place->second;
}

std::vector<Case> CaseFinder::split(KnownProgram& known, const SuiteEntry& entry,
                                    const Case& whole) {
  const Framework& framework = *known.framework;
  const Framework::Arguments parts = framework.take_apart(whole.program.arguments);
  if (!parts.selection.empty() && !framework.lists_selection) return {whole};
  const std::optional<Words>& all = listing(known, entry, parts.others);
  if (!all) return {whole};
  const bool is_single = parts.only_case && std::ranges::count(*all, *parts.only_case) > 0;
  Words selected = is_single ? Words{*parts.only_case} : *all;
  if (!is_single && !parts.selection.empty()) {
    Words arguments = parts.selection;
    arguments.insert(arguments.end(), parts.others.begin(), parts.others.end());
    const std::optional<Words>& some = listing(known, entry, arguments);
    if (!some) return {whole};
    if (some->empty())
      throw Error(fmt::format("no test case matches {}", fmt::join(parts.selection, " ")));
    selected = *some;
  }
  if (selected.empty()) return {whole};

  // Catch2 lists a hidden case only when it is selected.
  Words with_hidden;
  const std::set<std::string> wanted(selected.begin(), selected.end());
  if (!is_single) {
    with_hidden = *all;
    std::ranges::set_difference(wanted, std::set(all->begin(), all->end()),
                                std::back_inserter(with_hidden));
  }
  const Words& names = is_single ? *all : with_hidden;
  std::map<std::string, std::size_t> namesakes;
  std::vector<Case> cases;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (!wanted.contains(names[index])) continue;
    Case& added = cases.emplace_back(whole);
    if (!is_single) added.name = names[index];
    if (const std::size_t count = ++namesakes[added.name]; count > 1)
      added.name += fmt::format(" ({})", count);
    added.is_disabled =
        framework.name == "GoogleTest" && is_disabled_by_name(names[index], parts.others);
    Words& arguments = added.program.arguments = framework.select(names, index);
    arguments.insert(arguments.end(), parts.others.begin(), parts.others.end());
  }
  return cases;
}

}  // namespace stressmin
