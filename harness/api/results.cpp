#include "harness/api/results.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <exception>
#include <limits>
#include <ostream>
#include <stressmin/detail/result.hpp>

#include "harness/api/macros.hpp"
#include "monitor/engine/thread.hpp"

namespace stressmin {
namespace {

/// Keeps the start of a text, and a hash of all of it.
class Digester final : public std::streambuf {
 public:
  explicit Digester(HistoryCall& entry) : entry_(entry) { entry.digest = 0; }

  /// A text that is too long ends in its hash, so that equal texts still mean equal results.
  void finish() const {
    constexpr std::size_t kEnding = 3 + 16 + 1;
    char* end = entry_.result.data() + size_;
    if (size_ >= entry_.result.size()) {
      end = std::copy_n("...", 3, entry_.result.end() - kEnding);
      end = std::to_chars(end, entry_.result.end(), entry_.digest, 16).ptr;
    }
    *end = '\0';
  }

 private:
  int_type overflow(int_type c) override {
    entry_.digest = mix(entry_.digest, static_cast<std::uint64_t>(c));
    if (size_ < entry_.result.size()) entry_.result[size_++] = traits_type::to_char_type(c);
    return c;
  }

  HistoryCall& entry_;
  std::size_t size_ = 0;
};

}  // namespace

void write_results(HistoryCall& entry, std::span<const detail::Shown> values) {
  if (values.empty()) return;
  const InterpositionOff interposition_off;
  Digester digester(entry);
  detail::Text out(&digester);
  out.precision(std::numeric_limits<double>::digits10);
  for (const detail::Shown& value : values) {
    if (values.size() > 1) out << (&value == values.data() ? "{" : ", ");
    value.print(out, value.value);
  }
  if (values.size() > 1) out << '}';
  digester.finish();
}

void write_exception(HistoryCall& entry) {
  const InterpositionOff interposition_off;
  const char* mangled = abi::__cxa_current_exception_type()->name();
  char* plain = abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr);
  std::string text = std::string("throws ") + (plain == nullptr ? mangled : plain);
  std::free(plain);
  entry.threw = true;
  entry.digest = hash_text(text);
  try {
    throw;
  } catch (const std::exception& exception) {
    text.append(": ").append(exception.what());
  } catch (...) {  // its type is all that can be said
  }
  copy_text(text, entry.result);
}

void copy_text(std::string_view text, std::span<char> to) {
  to[text.copy(to.data(), to.size() - 1)] = '\0';
}

void detail::add_element(void* elements, const Shown& element) {
  static_cast<std::vector<std::string>*>(elements)->push_back(join({&element, 1}, ""));
}

void detail::show_sorted(detail::Text& out, const void* range, void (*list)(const void*, void*)) {
  std::vector<std::string> elements;
  list(range, &elements);
  // Numbers go by value, so that an unordered class can have an ordered model.
  std::ranges::sort(elements, {}, [](const std::string& text) {
    long long number = 0;
    std::from_chars(text.data() + (text.starts_with('{') ? 1 : 0), text.data() + text.size(),
                    number);
    return std::pair<long long, std::string_view>(number, text);
  });
  out << '{';
  for (const std::string& element : elements)
    out << (&element == elements.data() ? "" : ", ") << element;
  out << '}';
}

void detail::show_whole_string(detail::Text& out, const char* text, std::size_t size) {
  if (text == nullptr && size != 0) return show_word(out, "null");
  out << '"';
  for (const char c : size == SIZE_MAX ? std::string_view(text) : std::string_view(text, size)) {
    if (c == '"' || c == '\\' || c == '\n' || c == '\0') out << '\\';
    out << (c == '\n' ? 'n' : c == '\0' ? '0' : c);
  }
  out << '"';
}

}  // namespace stressmin
