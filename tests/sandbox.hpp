#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace stressmin::testing {

using Words = std::vector<std::string>;

/// What a command did.
struct Result {
  int status = 0;  // or 128 plus a signal
  std::string out;
  std::string err;

  /// A field of the JSON object on standard output, by a path such as "/failure/kind". Text comes
  /// without its quotes. A missing field fails the test.
  [[nodiscard]] std::string text(const std::string& path) const;
  [[nodiscard]] long number(const std::string& path) const;

  /// Returns whether the field is there. Output that is no JSON object fails the test.
  [[nodiscard]] bool has(const std::string& path) const;

  /// "2 threads, 3 calls, 1 preemption"
  [[nodiscard]] std::string size() const;
};

std::ostream& operator<<(std::ostream& out, const Result& result);

::testing::AssertionResult contains(const std::string& text, const std::string& part);

/// Exit status 2, and one line on standard error that contains `cause`.
::testing::AssertionResult refuses(const Result& result, const std::string& cause);

/// Returns places such as "a.c:12" of the lines whose comment lists `mark`, in a source file of the
/// project.
Words lines_marked(const std::string& source, const std::string& mark);

/// The cause is verified, and its sentence names each line of the source that is marked "critical",
/// and no other place before the first of them.
::testing::AssertionResult names_critical_lines(const Result& result, const std::string& source);

/// Returns what follows "// KEY: " in a program's text.
std::string comment_in(const std::string& text, const std::string& key,
                       const std::string& otherwise = "");

/// Returns 1, or the number of seeds that STRESSMIN_SEEDS asks for.
int last_seed();

std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);

/// A fresh directory for each test, with a space and a non-ASCII letter in its name, and with
/// stressmin's commands on the PATH.
class Sandbox : public ::testing::Test {
 protected:
  Sandbox();
  ~Sandbox() override;

  Result run(const Words& command);
  Result shell(const std::string& script) { return run({"bash", "-c", script}); }

  /// Compiles a source file of the project into ./test. Throws if that fails.
  void build(const std::string& source, const Words& flags = {});

  void write(const std::string& name, const std::string& content) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  [[nodiscard]] bool exists(const std::string& name) const;

  std::filesystem::path directory_;
  std::map<std::string, std::string> environment_;
};

}  // namespace stressmin::testing
