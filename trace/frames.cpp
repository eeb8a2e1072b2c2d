#include "trace/frames.hpp"

#include <algorithm>

namespace stressmin {

bool same_line(const SourceLine& a, const SourceLine& b) {
  return a.line == b.line && a.file == b.file && a.function == b.function &&
         (!a.file.empty() || a.code.offset == b.code.offset);
}

bool same_lines(Frames a, Frames b) { return std::ranges::equal(a, b, same_line); }

std::optional<CommonFrame> common_frame(Frames first, Frames second) {
  for (std::size_t i = 0; i < first.size(); ++i) {
    for (std::size_t j = 0; j < second.size(); ++j) {
      if (first[i].function.empty() || first[i].function != second[j].function) continue;
      const std::size_t callers = std::min(first.size() - i, second.size() - j) - 1;
      if (same_lines(first.subspan(i + 1, callers), second.subspan(j + 1, callers)))
        return CommonFrame{i, j};
    }
  }
  return std::nullopt;
}

std::string_view unqualified(std::string_view function) {
  if (function.ends_with("<lambda>")) return "operator()";
  function = function.substr(0, function.find('<', 1));
  const std::size_t colons = function.rfind("::");
  return colons == std::string_view::npos ? function : function.substr(colons + 2);
}

std::string_view without_lambda(std::string_view function) {
  constexpr std::string_view kLambda = "::<lambda>";
  while (function.ends_with(kLambda)) function.remove_suffix(kLambda.size());
  return function;
}

Frames without_allocators(Frames frames) {
  while (frames.size() > 1 && frames.front().is_allocator) frames = frames.subspan(1);
  return frames;
}

}  // namespace stressmin
