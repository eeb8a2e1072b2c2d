#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "cli/suite/entry.hpp"

namespace stressmin {

/// Runs the entries that others rely on: set-ups, clean-ups, and those that DEPENDS names. They run
/// natively, since it is their effect on the real files that is wanted. What they leave running,
/// such as a server, lives as long as this.
class Fixtures {
 public:
  /// `before_run` hears of each entry that is about to be run for the sake of another.
  Fixtures(std::span<const SuiteEntry> entries, std::function<void(const SuiteEntry&)> before_run)
      : entries_(entries), before_run_(std::move(before_run)) {}

  /// Runs whatever has to come before the entry, unless it has run already. Throws an Error if a
  /// set-up that it needs has failed.
  void prepare_for(const SuiteEntry& entry);

  /// Runs the clean-ups of the fixtures that have been needed.
  void clean_up();

  /// For each entry that has run, this has what has gone wrong, or an empty text.
  [[nodiscard]] const std::map<const SuiteEntry*, std::string>& problems() const {
    return problems_;
  }

 private:
  const std::string& run(const SuiteEntry& entry);
  std::string run_natively(const SuiteEntry& entry);

  std::span<const SuiteEntry> entries_;
  std::function<void(const SuiteEntry&)> before_run_;
  std::map<const SuiteEntry*, std::string> problems_;
  std::set<std::string> needed_;
  std::vector<std::shared_ptr<const void>> descendants_;
};

}  // namespace stressmin
