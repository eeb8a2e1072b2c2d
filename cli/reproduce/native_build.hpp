#pragma once

#include <map>
#include <optional>
#include <set>

#include "ddmin/numbers/build_command.hpp"
#include "ddmin/numbers/mirror.hpp"
#include "os/environment.hpp"

namespace stressmin {

/// Builds a program again with the plain compiler, and writes nothing outside a scratch folder. It
/// takes the commands that the wrappers have noted for the program, its objects and its own
/// libraries, without all that stressmin has added to them.
class NativeBuild {
 public:
  using Texts = std::map<std::filesystem::path, std::string>;

  /// `flags` are added to each command.
  NativeBuild(const std::string& program, std::vector<std::string> flags, std::uint32_t jobs);

  /// Builds it with these texts in place of the user's files, and with the C source `helper` linked
  /// in unless that is empty. Returns what the compiler has printed if it fails, and else nothing.
  std::optional<std::string> build(const Texts& changed, const std::string& helper = {});

  [[nodiscard]] const std::filesystem::path& program() const { return links_.back().output; }
  /// Returns what the program needs to find its libraries.
  [[nodiscard]] VariableChange library_path() const;
  /// Returns the diff from the user's files to those of the last build.
  [[nodiscard]] std::string patch() const;

 private:
  struct Step {
    BuildCommand command;
    std::filesystem::path output;
  };

  // These four return the file that takes the place of one of the user's.
  std::optional<std::filesystem::path> rebuilt(const std::filesystem::path& input);
  std::optional<std::filesystem::path> add_object(const std::filesystem::path& object);
  std::optional<std::filesystem::path> add_archive(const std::filesystem::path& archive);
  std::filesystem::path add_link(const std::filesystem::path& file, BuildCommand command);

  [[nodiscard]] BuildCommand plain(BuildCommand command, const std::filesystem::path& output) const;
  void redirect_includes(const std::filesystem::path& file) const;
  [[nodiscard]] std::optional<std::string> compile_all(const std::vector<const Step*>& steps) const;

  Mirror mirror_;
  std::vector<std::string> flags_;
  std::uint32_t jobs_;
  std::map<std::filesystem::path, std::optional<std::filesystem::path>> known_;
  std::vector<Step> objects_;
  std::vector<Step> archives_;
  std::vector<Step> links_;  // each after those that it needs
  std::set<std::filesystem::path> changed_;
};

}  // namespace stressmin
