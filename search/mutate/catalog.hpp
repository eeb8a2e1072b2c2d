#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "search/mutate/interfaces.hpp"
#include "search/mutate/survey.hpp"

namespace stressmin {

/// The mutants that some tests can judge, and the synchronization that they cannot.
struct Catalog {
  struct Entry {
    [[nodiscard]] const Mutant& any_build() const { return builds.begin()->second; }

    std::string path;                      // of its source
    std::map<std::string, Mutant> builds;  // by the path of the program
    /// The tests that reach it, each with whether it does so while another thread is alive.
    std::map<std::size_t, bool> tests;
  };

  /// A line that no test reaches. An atomic also counts as that if only a lone thread does.
  struct Gap {
    FileLine source;
    std::string location;  // as in a mutant's id
    std::string function;
    Interface interface;
  };

  std::vector<Entry> entries;  // Both are sorted by their files and lines.
  std::vector<Gap> gaps;
};

/// Takes the survey of each test, which is null for a test that is left out. `on_program` hears of
/// each program before it is read.
Catalog make_catalog(std::span<const Survey* const> surveys,
                     const std::function<void(const std::string&)>& on_program);

/// Returns the mutant with this id in the surveyed program. Throws an Error if it has none.
Mutant find_mutant(const std::string& id, const Survey& survey);

}  // namespace stressmin
