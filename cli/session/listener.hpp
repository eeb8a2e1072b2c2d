#pragma once

#include <string>

#include "explain/report/test_result.hpp"

namespace stressmin {

/// Hears what a session does while it works. A caller that wants only the results can use this
/// class as it is.
class SessionListener {
 public:
  SessionListener() = default;
  SessionListener(const SessionListener&) = delete;
  SessionListener& operator=(const SessionListener&) = delete;
  virtual ~SessionListener() = default;

  /// The same warning may come several times.
  virtual void on_warning(const std::string& /*warning*/) {}
  virtual void on_progress(const std::string& /*line*/) {}

  /// The failure that was saved at `path` has happened again, so its test is not searched.
  virtual void on_saved_failure(const std::string& /*path*/) {}
  /// A failure has been saved, and minimized if that was asked for.
  virtual void on_failure(const TestResult& /*failure*/, bool /*is_first_of_its_test*/) {}
  virtual void on_search_done(const TestResult& /*test_result*/) {}
  /// A test has failed, and the next one is about to be searched.
  virtual void on_next_test() {}
};

}  // namespace stressmin
