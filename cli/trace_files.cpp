#include "cli/trace_files.hpp"

#include <filesystem>

#include "trace/error.hpp"
#include "trace/file.hpp"

namespace stressmin {

std::string with_infix(std::string_view path, std::string_view infix) {
  if (path.ends_with(".bin")) path.remove_suffix(4);
  return std::string(path).append(".").append(infix).append(".bin");
}

void check_output(const std::string& output, const std::string& input) {
  std::error_code ignored;
  if (std::filesystem::equivalent(output, input, ignored)) {
    throw Error("the output would replace " + input + "; give -o another file");
  }
  check_writable(output);
}

void shrink(Session& session, Verdict& verdict, const std::string& path) {
  Minimized minimized = session.minimize(*verdict.trace);
  save_trace(minimized.trace, path);
  verdict.effort = session.effort();
  verdict.trace = std::move(minimized.trace);
  verdict.path = path;
  verdict.candidates = minimized.candidates;
}

}  // namespace stressmin
