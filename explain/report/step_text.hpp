#pragma once

#include <string>

#include "trace/cause.hpp"
#include "trace/wrappers.hpp"

namespace stressmin {

/// The phrases with which the sentences of a cause refer to its steps.
class StepWriter {
 public:
  explicit StepWriter(const Run& run) : run_(run), wrappers_(run) {}

  [[nodiscard]] const Run& run() const { return run_; }

  /// Returns the user's frames without wrappers, or the library's if there are none.
  [[nodiscard]] Frames frames_of(const CriticalStep& step) const;
  [[nodiscard]] std::string function_of(const CriticalStep& step) const;
  /// Returns the step's own line, or if it is made inside a call, that call's line in `function`.
  [[nodiscard]] std::string line_of(const CriticalStep& step,
                                    const std::string& function = {}) const;

  /// Returns text such as "write of count".
  [[nodiscard]] static std::string noun_for(const CriticalStep& step);
  /// Returns text such as "thread 2's".
  [[nodiscard]] static std::string owner_of(const CriticalStep& step);

 private:
  const Run& run_;
  Wrappers wrappers_;
};

/// Returns " (text)", or nothing for no text.
std::string in_brackets(const std::string& text);

}  // namespace stressmin
