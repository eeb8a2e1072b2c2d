#include "tests/sandbox.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <optional>
#include <regex>
#include <sstream>
#include <utility>

#include "explain/report/wording.hpp"
#include "os/error.hpp"
#include "os/files.hpp"

namespace stressmin::testing {
namespace {

/// A test asks for many fields of one output, which is slow to parse.
const nlohmann::json& parsed(const std::string& output) {
  static std::optional<std::string> last;
  static nlohmann::json object;
  if (std::exchange(last, output) != output) object = nlohmann::json::parse(output, nullptr, false);
  return object;
}

}  // namespace

bool Result::has(const std::string& path) const {
  const nlohmann::json& object = parsed(out);
  EXPECT_TRUE(object.is_object()) << *this;
  return object.contains(nlohmann::json::json_pointer(path));
}

std::string Result::text(const std::string& path) const {
  if (!has(path)) {
    ADD_FAILURE() << "no " << path << " in " << *this;
    return {};
  }
  const nlohmann::json& field = parsed(out).at(nlohmann::json::json_pointer(path));
  return field.is_string() ? field.get<std::string>() : field.dump();
}

long Result::number(const std::string& path) const {
  return std::strtol(text(path).c_str(), nullptr, 10);
}

std::string Result::size() const {
  const auto count = [&](const char* path) { return static_cast<std::uint64_t>(number(path)); };
  return describe(RunSize{count("/threads"), count("/calls"), count("/preemptions")});
}

std::ostream& operator<<(std::ostream& out, const Result& result) {
  return out << "exit status " << result.status << '\n' << result.out << result.err;
}

::testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return ::testing::AssertionSuccess() << text;
  return ::testing::AssertionFailure() << "no \"" << part << "\" in:\n" << text;
}

::testing::AssertionResult refuses(const Result& result, const std::string& cause) {
  if (result.status != 2 || std::ranges::count(result.err, '\n') != 1) {
    return ::testing::AssertionFailure() << result;
  }
  return contains(result.err, cause);
}

Words lines_marked(const std::string& source, const std::string& mark) {
  Words places;
  std::istringstream lines(read_file(source_path(source)));
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (line.find("// " + mark) != std::string::npos || line.ends_with(", " + mark))
      places.push_back(std::filesystem::path(source).filename().string() + ':' +
                       std::to_string(number));
  }
  return places;
}

::testing::AssertionResult names_critical_lines(const Result& result, const std::string& source) {
  const Words places = lines_marked(source, "critical");
  if (places.empty()) return ::testing::AssertionFailure() << source << " marks no critical line";
  const std::string is_checked = comment_in(read_file(source_path(source)), "checked", "true");
  if (result.text("/cause_verified") != is_checked)
    return ::testing::AssertionFailure()
           << "cause_verified is not " << is_checked << ": " << result;
  const std::string sentence = result.text("/cause");
  const std::regex place(R"([\w.+-]+\.[ch]\w*:\d+)");
  const Words named(std::sregex_token_iterator(sentence.begin(), sentence.end(), place), {});
  for (const std::string& each : places) {
    if (std::ranges::count(named, each) == 0)
      return ::testing::AssertionFailure() << each << " is not named in: " << sentence;
  }
  if (std::ranges::count(places, named.front()) == 0)
    return ::testing::AssertionFailure() << named.front() << " is not critical in: " << sentence;
  for (const std::string& caller : lines_marked(source, "calls a critical line")) {
    if (auto found = contains(result.text("/critical"), '"' + caller + '"'); !found) return found;
  }
  return ::testing::AssertionSuccess();
}

std::string comment_in(const std::string& text, const std::string& key,
                       const std::string& otherwise) {
  const std::size_t at = text.find("// " + key + ": ");
  if (at == std::string::npos) return otherwise;
  const std::size_t begin = at + key.size() + 5;
  return text.substr(begin, text.find('\n', begin) - begin);
}

int last_seed() {
  const char* seeds = std::getenv("STRESSMIN_SEEDS");
  return seeds == nullptr ? 1 : static_cast<int>(std::strtol(seeds, nullptr, 10));
}

std::string source_path(const std::string& relative) { return STRESSMIN_SOURCE_DIR "/" + relative; }
std::string build_path(const std::string& relative) { return STRESSMIN_BUILD_DIR "/" + relative; }

Sandbox::Sandbox() {
  std::string name = std::filesystem::temp_directory_path() / "stressmin tést XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw_system_error("cannot make " + name);
  directory_ = name;
  environment_ = {{"PATH", STRESSMIN_BIN_DIR ":" + std::string(std::getenv("PATH"))},
                  {"COLUMNS", ""},
                  {"STRESSMIN_CC", "gcc"},
                  {"STRESSMIN_CXX", "g++"}};
}

Sandbox::~Sandbox() {
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

Result Sandbox::run(const Words& command) {
  const pid_t child = ::fork();
  if (child == 0) {
    std::filesystem::current_path(directory_);
    ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
    ::dup2(::creat(".out", 0644), STDOUT_FILENO);
    ::dup2(::creat(".err", 0644), STDERR_FILENO);
    for (const auto& [name, value] : environment_) ::setenv(name.c_str(), value.c_str(), 1);
    std::vector<const char*> words;
    for (const std::string& word : command) words.push_back(word.c_str());
    words.push_back(nullptr);
    ::execvp(words.front(), const_cast<char* const*>(words.data()));
    ::_exit(127);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read(".out"),
          read(".err")};
}

void Sandbox::build(const std::string& source, const Words& flags) {
  const bool is_c = source.ends_with(".c");
  Words command = {is_c ? "stressmin-cc" : "stressmin-c++",
                   is_c ? "-std=gnu11" : "-std=c++20",
                   "-O1",
                   "-Wall",
                   "-Wextra",
                   "-Werror",
                   source_path(source),
                   "-o",
                   "test"};
  command.insert(command.end(), flags.begin(), flags.end());
  const Result result = run(command);
  if (result.status != 0) throw std::runtime_error("cannot build " + source + ":\n" + result.err);
}

void Sandbox::write(const std::string& name, const std::string& content) const {
  write_file(directory_ / name, content);
}

std::string Sandbox::read(const std::string& name) const { return read_file(directory_ / name); }

bool Sandbox::exists(const std::string& name) const {
  return std::filesystem::exists(directory_ / name);
}

}  // namespace stressmin::testing
