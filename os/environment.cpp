#include "os/environment.hpp"

#include <cstdlib>

namespace stressmin {

VariableChange VariableChange::parse(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) return {Kind::unset, text};
  return {Kind::set, text.substr(0, equals), text.substr(equals + 1)};
}

std::string value_after(const EnvironmentChanges& changes, const std::string& name) {
  const char* now = std::getenv(name.c_str());
  std::string value = now == nullptr ? "" : now;
  for (const VariableChange& change : changes) {
    if (change.name != name) continue;
    if (change.kind == VariableChange::Kind::append && !value.empty()) {
      value += change.separator + change.value;
    } else if (change.kind == VariableChange::Kind::prepend && !value.empty()) {
      value.insert(0, change.value + change.separator);
    } else {
      value = change.value;
    }
  }
  return value;
}

void change_environment(const EnvironmentChanges& changes) {
  for (const VariableChange& change : changes) {
    change.kind == VariableChange::Kind::unset
        ? ::unsetenv(change.name.c_str())
        : ::setenv(change.name.c_str(), value_after({change}, change.name).c_str(), 1);
  }
}

}  // namespace stressmin
