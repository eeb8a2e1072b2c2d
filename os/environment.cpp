#include "os/environment.hpp"

#include <cstdlib>

namespace stressmin {

VariableChange VariableChange::parse(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) return {Kind::unset, text};
  return {Kind::set, text.substr(0, equals), text.substr(equals + 1)};
}

void change_environment(const EnvironmentChanges& changes) {
  using enum VariableChange::Kind;
  for (const VariableChange& change : changes) {
    std::string value = change.value;
    if (const char* old = std::getenv(change.name.c_str()); old != nullptr && *old != '\0') {
      if (change.kind == append) value.insert(0, old + change.separator);
      if (change.kind == prepend) value.append(change.separator + old);
    }
    change.kind == unset ? ::unsetenv(change.name.c_str())
                         : ::setenv(change.name.c_str(), value.c_str(), 1);
  }
}

}  // namespace stressmin
