#include "explain/report/terminal_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace stressmin {
namespace {

struct Character {
  char32_t code = 0;
  std::size_t size = 0;  // in bytes; 0 if they are not UTF-8
};

Character first_of(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (size == 0) return {lead, 1};
  if (size == 1 || size > 4 || size > text.size()) return {};
  char32_t code = lead & (0x7fU >> size);
  for (const char c : text.substr(1, size - 1)) {
    if ((c & 0xc0) != 0x80) return {};
    code = code << 6 | (static_cast<unsigned char>(c) & 0x3fU);
  }
  const char32_t least = size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000;
  const bool is_surrogate = code >= 0xd800 && code < 0xe000;
  return code < least || code > 0x10ffff || is_surrogate ? Character{} : Character{code, size};
}

bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

/// East Asian scripts and emoji take two cells.
std::size_t width_of(char32_t code) {
  const bool wide = (code >= 0x1100 && code < 0x1160) || (code >= 0x2e80 && code < 0xa4d0) ||
                    (code >= 0xac00 && code < 0xd7a4) || (code >= 0xff00 && code < 0xff61) ||
                    (code >= 0x1f300 && code < 0x40000);
  return wide ? 2 : 1;
}

/// Returns the longest start of the text that fits.
std::string_view head(std::string_view text, std::size_t width) {
  std::size_t end = 0;
  while (end < text.size()) {
    const Character next = first_of(text.substr(end));
    if (width_of(next.code) > width) break;
    width -= width_of(next.code);
    end += std::max<std::size_t>(next.size, 1);
  }
  return text.substr(0, end);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const Character next = first_of(text);
    if (next.size != 0 && !is_control(next.code)) {
      safe.append(text.substr(0, next.size));
    } else if (next.code == '\n' || next.code == '\t') {
      safe.append(next.code == '\n' ? "\\n" : "\\t");
    } else if (next.size > 1) {
      safe.append(fmt::format("\\u{:04x}", static_cast<std::uint32_t>(next.code)));
    } else {
      safe.append(fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front())));
    }
    text.remove_prefix(std::max<std::size_t>(next.size, 1));
  }
  return safe;
}

std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const Character next = first_of(text);
    width += width_of(next.code);
    text.remove_prefix(std::max<std::size_t>(next.size, 1));
  }
  return width;
}

std::string shortened(std::string_view text, std::size_t width) {
  const std::size_t whole = width_of(text);
  if (whole <= width) return std::string(text);
  if (width < 4) return std::string(head(text, width));
  const std::size_t end_width = (width - 2) / 2;
  const std::string_view end = text.substr(head(text, whole - end_width + 1).size());
  return fmt::format("{}..{}", head(text, width - 2 - width_of(end)), end);
}

std::string padded(std::string text, std::size_t width) {
  return text.append(width - std::min(width, width_of(text)), ' ');
}

std::string wrapped(std::string_view text, std::size_t width) {
  // An indented line goes on with a deeper indent, so that it stays part of its section.
  const std::size_t indent = std::min(text.find_first_not_of(' '), text.size());
  const std::string margin(indent == 0 || indent > width / 4 ? 0 : indent + 2, ' ');
  std::string lines;
  for (std::size_t room = width; head(text, room).size() < text.size();
       room = width - margin.size()) {
    const std::size_t fits = head(text, room).size();
    const std::size_t space = text.rfind(' ', fits);
    const bool at_space = space != std::string_view::npos && space > text.find_first_not_of(' ');
    lines.append(text.substr(0, at_space ? space : fits)).append("\n").append(margin);
    text.remove_prefix(at_space ? space + 1 : fits);
  }
  return lines.append(text).append("\n");
}

}  // namespace stressmin
