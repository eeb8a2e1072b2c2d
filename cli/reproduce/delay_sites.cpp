#include "cli/reproduce/delay_sites.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "ddmin/numbers/outline.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kNoToken = SIZE_MAX;

int depth_change_of(std::string_view token) {
  return is_one_of(token, {"(", "[", "{"}) ? 1 : is_one_of(token, {")", "]", "}"}) ? -1 : 0;
}

}  // namespace

DelaySites::DelaySites(std::string text, Language language)
    : text_(std::move(text)), language_(language) {
  // A definition of a macro ends with the only semicolon that is not in the text.
  bool is_in_definition = false;
  for (const Token& token : tokenize(text_)) {
    const bool is_in_text =
        std::less_equal<const char*>()(text_.data(), token.text.data()) &&
        std::less<const char*>()(token.text.data(), text_.data() + text_.size());
    is_in_definition |= token.text == "#";
    if (!is_in_definition) tokens_.push_back(token);
    is_in_definition &= is_in_text || token.text != ";";
  }
}

std::uint32_t DelaySites::line_at(std::size_t offset) const {
  return 1 + static_cast<std::uint32_t>(
                 std::ranges::count(std::string_view(text_).substr(0, offset), '\n'));
}

std::size_t DelaySites::offset_of(std::size_t index) const {
  return static_cast<std::size_t>(tokens_[index].text.data() - text_.data());
}

/// Returns the innermost bracket that is open before this token.
std::size_t DelaySites::opener_of(std::size_t index) const {
  for (int depth = 0; index-- > 0;) {
    depth += depth_change_of(at(index));
    if (depth > 0) return index;
  }
  return kNoToken;
}

/// Returns the first such sign from this token on that is in no further bracket, or else the
/// semicolon or the bracket that comes first.
std::size_t DelaySites::next_at_depth(std::size_t index, std::string_view sign) const {
  for (int depth = 0; index < tokens_.size(); ++index) {
    if (depth == 0 && (at(index) == sign || at(index) == ";")) return index;
    depth += depth_change_of(at(index));
    if (depth < 0) return index;
  }
  return kNoToken;
}

bool DelaySites::is_block(std::size_t opener) const {
  if (at(opener) != "{") return false;
  if (at(opener - 1) == ")") return true;
  for (std::size_t index = opener; index-- > 0 && !is_one_of(at(index), {";", "{", "}", ")"});) {
    if (is_one_of(at(index), {"class", "struct", "union", "enum", "namespace", "extern"}))
      return false;
  }
  return at(next_at_depth(opener + 1, ";")) == ";" ||
         is_one_of(at(opener + 1), {"if", "for", "while"});
}

bool DelaySites::begins_statement(std::size_t index) const {
  if (is_one_of(at(index), {"else", "catch", "case", "default", ";", ")", ",", "."})) return false;
  if (at(index - 1) == "}") {
    const std::size_t opener = opener_of(index - 1);
    if (!is_block(opener) || at(opener - 1) == "do" || at(index) == "(") return false;
  } else if (!is_one_of(at(index - 1), {"{", ";"})) {
    return false;
  }
  return is_block(opener_of(index));
}

bool DelaySites::begins_body(std::size_t index) const {
  if (is_one_of(at(index), {"{", ";", "if", "for", "while", "do", "switch"}) ||
      at(next_at_depth(index, ";")) != ";")
    return false;
  return at(index - 1) == "else" ||
         (at(index - 1) == ")" && is_one_of(at(opener_of(index - 1) - 1), {"if", "for", "while"}));
}

std::vector<std::size_t> DelaySites::statements_at(std::uint32_t line,
                                                   std::string_view hint) const {
  const auto is_start = [&](std::size_t index) {
    return begins_statement(index) || begins_body(index);
  };
  auto index = static_cast<std::size_t>(std::ranges::lower_bound(tokens_, line, {}, &Token::line) -
                                        tokens_.begin());
  if (index == tokens_.size()) return {};
  std::vector<std::size_t> starts;
  for (std::size_t next = index; next < tokens_.size() && tokens_[next].line == line; ++next) {
    if (is_start(next) && (at(next) != "}" || next == index)) starts.push_back(next);
  }
  // The line may begin with the head of a function, which is part of no statement.
  if (const std::size_t opener = opener_of(index);
      opener == kNoToken || (at(opener) == "{" && !is_block(opener)))
    index = starts.empty() ? 0 : starts.front();
  for (; index > 0 && !is_start(index) && at(index) != "{"; --index) continue;
  if (is_start(index) && std::ranges::count(starts, index) == 0) starts.push_back(index);
  std::stable_partition(starts.begin(), starts.end(), [&](std::size_t start) {
    const std::size_t end = std::min(next_at_depth(start, "{"), tokens_.size());
    for (std::size_t each = start; each < end && (each == start || !is_start(each)); ++each) {
      if (at(each) == hint) return true;
    }
    return false;
  });
  return starts;
}

std::vector<DelaySite> DelaySites::before(std::uint32_t line, std::string_view hint) const {
  std::vector<DelaySite> sites;
  for (const std::size_t start : statements_at(line, hint)) {
    const bool is_body = !begins_statement(start);
    sites.push_back({is_body ? DelaySite::Form::before_body : DelaySite::Form::before,
                     offset_of(start), is_body ? offset_of(next_at_depth(start, ";")) + 1 : 0,
                     tokens_[start].line});
  }
  return sites;
}

std::vector<DelaySite> DelaySites::inside(std::uint32_t line, std::string_view hint) const {
  std::vector<DelaySite> sites;
  for (const std::size_t start : statements_at(line, hint)) {
    const std::size_t end = next_at_depth(start, ";");
    if (at(end) != ";" || is_one_of(at(start), {"if", "for", "while", "do", "switch", "{"}))
      continue;
    const auto add_value = [&](std::size_t before, std::size_t after) {
      // What has a list or a lambda in it is seldom a plain value.
      if (after <= end && std::ranges::count(std::span(tokens_).subspan(before, after - before),
                                             "{", &Token::text) == 0)
        sites.push_back({DelaySite::Form::after_value, offset_of(before) + 1, offset_of(after),
                         tokens_[start].line});
    };
    const std::size_t call = next_at_depth(start, "(");
    if (at(start) == "return") {
      if (end > start + 1)
        sites.push_back({DelaySite::Form::after_return, offset_of(start), offset_of(end) + 1,
                         tokens_[start].line});
    } else if (const std::size_t sign = next_at_depth(start, "="); sign != end) {
      add_value(sign, end);
    } else if (call != end && at(call - 1) == "store") {
      add_value(call, next_at_depth(call + 1, ","));
    } else if (call != end && at(call - 1).find("atomic_store") != std::string_view::npos) {
      const std::size_t comma = next_at_depth(call + 1, ",");
      if (at(comma) == ",") add_value(comma, next_at_depth(comma + 1, ","));
    }
  }
  return sites;
}

DelayedSource DelaySites::with(std::span<const Delay> delays, const std::string& declaration,
                               bool is_header) const {
  const std::string newline = text_.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  const bool is_c = language_ == Language::c;
  std::multimap<std::size_t, std::string> insertions;
  insertions.emplace(text_.starts_with("\xEF\xBB\xBF") ? 3 : 0,
                     is_header ? fmt::format("#ifdef __cplusplus{0}extern \"C\"{0}#endif{0}{1}{0}",
                                             newline, declaration)
                               : (is_c ? "" : "extern \"C\" ") + declaration + newline);
  const auto wrap_value = [&](std::size_t begin, std::size_t end, const std::string& statement) {
    insertions.emplace(begin, is_c ? " ({ __auto_type delayed_ =" : " ({ auto delayed_ = ");
    insertions.emplace(end, "; " + statement + " delayed_; })");
  };
  for (const auto& [site, statement] : delays) {
    const std::size_t margin = text_.find_last_not_of(" \t", site.begin - 1) + 1;
    const std::string next_line = newline + text_.substr(margin, site.begin - margin);
    if (site.form == DelaySite::Form::before) {
      insertions.emplace(site.begin, statement + (text_[margin - 1] == '\n' ? next_line : " "));
    } else if (site.form == DelaySite::Form::after_value) {
      wrap_value(site.begin, site.end, statement);
    } else if (site.form == DelaySite::Form::after_return && is_c) {
      wrap_value(site.begin + std::string_view("return").size(), site.end - 1, statement);
    } else {
      // A destructor runs after the result is computed, and before any guard lets its lock go.
      insertions.emplace(site.begin,
                         site.form == DelaySite::Form::before_body
                             ? "{ " + statement + ' '
                             : "{ struct Delay { ~Delay() { " + statement + " } } delay_; ");
      insertions.emplace(site.end, " }");
    }
  }

  DelayedSource source{.old_lines = {0, 1}};
  const auto append = [&](std::string_view piece, std::uint32_t step) {
    source.text += piece;
    for (auto lines = std::ranges::count(piece, '\n'); lines > 0; --lines)
      source.old_lines.push_back(source.old_lines.back() + step);
  };
  std::size_t done = 0;
  for (const auto& [offset, inserted] : insertions) {
    append(std::string_view(text_).substr(done, offset - done), 1);
    append(inserted, 0);
    done = offset;
  }
  append(std::string_view(text_).substr(done), 1);
  return source;
}

}  // namespace stressmin
