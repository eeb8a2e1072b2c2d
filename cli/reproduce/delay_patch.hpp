#pragma once

#include <map>

#include "cli/reproduce/delay_points.hpp"
#include "cli/reproduce/delay_search.hpp"
#include "cli/reproduce/delay_sites.hpp"
#include "cli/reproduce/native_build.hpp"

namespace stressmin {

/// The user's source with delays in it. A *trial build* has a call at every option, and takes its
/// delays from the environment, so one build serves a whole search.
class DelayPatch {
 public:
  explicit DelayPatch(const Trace& trace);

  /// These three are of the trial build.
  static std::string helper();
  static VariableChange environment_for(const TimedDelays& delays);
  NativeBuild::Texts texts_for_trials();

  /// Drops the options at the lines that a compiler has complained of. Returns whether there were
  /// any.
  bool drop_options_in(const std::string& errors);
  /// A run of the trial build without its variable prints how often it has come to each option.
  void count_arrivals(const std::string& output);

  NativeBuild::Texts texts_for(const TimedDelays& delays);

  /// Returns where a line of the user's is in the texts that were made last.
  [[nodiscard]] std::uint32_t new_line_of(const std::string& name_of_file,
                                          std::uint32_t line) const;

  [[nodiscard]] const std::vector<DelayOption>& options() const { return options_; }
  [[nodiscard]] const SourceLine& line_of(std::size_t option) const { return places_[option].line; }

 private:
  struct Place {
    std::filesystem::path file;
    DelaySite site;
    SourceLine line;
  };

  void add_options(const DelayPoint& point, std::size_t number);
  NativeBuild::Texts texts_with(const std::multimap<std::size_t, std::string>& statements,
                                const std::string& declaration);

  bool has_cpp_;
  std::map<std::filesystem::path, DelaySites> sources_;
  std::vector<DelayOption> options_;
  std::vector<Place> places_;  // of each of those
  std::map<std::filesystem::path, std::vector<std::uint32_t>> old_lines_;
};

}  // namespace stressmin
