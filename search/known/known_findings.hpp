#pragma once

#include <map>
#include <optional>

#include "replay/outcome/stable_names.hpp"
#include "search/known/suppressions.hpp"
#include "search/summary.hpp"
#include "trace/symbols/elf_file.hpp"

namespace stressmin {

/// Tells the races and failures of one search that the user knows of from those that are new. The
/// runs must be annotated.
class KnownFindings {
 public:
  /// If it `accepts_all`, whatever no entry matches gets one of its own.
  KnownFindings(Suppressions entries, bool accepts_all);

  [[nodiscard]] bool may_suppress() const { return accepts_all_ || !entries_.empty(); }

  /// These return the entry that matches, if any does.
  std::optional<std::string> entry_for_failure(const Run& run);
  std::optional<std::string> entry_for(const Run& run, const DetectorReport& race);

  void count(const std::string& entry) { ++counts_[entry]; }
  [[nodiscard]] const SuppressionCounts& counts() const { return counts_; }

 private:
  /// `is_match` is asked of each entry that is not the finding's own name.
  std::optional<std::string> find(const StableName& name, auto is_match);
  bool matches_global(const Suppression& entry, const Run& run, std::uint64_t address);

  Suppressions entries_;
  bool accepts_all_;
  SuppressionCounts counts_;
  std::map<std::string, ElfFile> files_;
};

}  // namespace stressmin
