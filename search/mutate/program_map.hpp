#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "search/mutate/interfaces.hpp"
#include "search/mutate/module_index.hpp"
#include "search/mutate/survey.hpp"

namespace stressmin {

/// One call in the machine code through which a line of the user's synchronizes.
struct SyncSite {
  FileLine source;
  std::string function;
  Interface interface = Interface::lock;
  CodeAddress call;         // its return address
  std::uint32_t depth = 0;  // as in CallSites
};

/// Knows at which lines of its source one program and its libraries synchronize, and which calls
/// those lines have become.
///
/// The line of an operation is the innermost one of the user's that is no wrapper. The map finds
/// them in the code, by going from each call of an interface up through the C++ library and the
/// wrappers. So it also has the copies and the lines that no run reaches. Calls through pointers
/// are added as runs show them.
class ProgramMap {
 public:
  using IsWrapper = std::function<bool(const SourceLine&)>;

  ProgramMap(std::vector<Module> modules, IsWrapper is_wrapper, ModuleIndexes& indexes);

  /// Returns where a run has synchronized, unless no line of the user's has asked for that.
  std::optional<SyncSite> locate(const Arrival& arrival);

  [[nodiscard]] const std::multimap<FileLine, SyncSite>& sites() const { return sites_; }

  /// Returns nothing if the line has nothing that the operator applies to. Its `file` is the path.
  std::optional<Mutant> mutant_at(Operator mutation, const FileLine& source);

 private:
  class Climb;

  void find_sites();
  [[nodiscard]] bool is_guard_of_a_static(CodeAddress code) const;
  void add(const SyncSite& site);
  void add_to(CallSites& calls, CodeAddress call, std::uint32_t depth) const;
  void add_split(Mutant& mutant, const SyncSite& lock);
  [[nodiscard]] std::vector<std::pair<std::uint32_t, const CallInstruction*>> callers_of(
      std::uint32_t module, std::uint64_t function) const;

  std::vector<Module> modules_;
  std::vector<ModuleIndex*> indexes_;  // null for a system library
  IsWrapper is_wrapper_;
  std::multimap<FileLine, SyncSite> sites_;
};

}  // namespace stressmin
