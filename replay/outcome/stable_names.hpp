#pragma once

#include <string>

#include "trace/run.hpp"

// A *stable name* says which failure or race something is, by functions, objects and the text of a
// check. It has no line and no number, so it outlives edits elsewhere. A suppression that stressmin
// writes is such a name, and so is the fingerprint of a SARIF result. The runs must be annotated.

namespace stressmin {

struct StableName {
  /// Returns the line of a suppression file that matches this and nothing else.
  [[nodiscard]] std::string entry() const { return type + ":^" + text + '$'; }

  std::string type;  // the kind of failure, or "stall"
  std::string text;  // "total in Bank::deposit and Bank::transfer"
};

StableName stable_name_of_failure(const Run& run);
StableName stable_name_of(const Run& run, const DetectorReport& race);

}  // namespace stressmin
