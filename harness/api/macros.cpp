// What STRESS_CALL, STRESS_QUIET, STRESS_CHECK and pick do.

#include "harness/api/macros.hpp"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <ostream>
#include <stdexcept>
#include <stressmin/stressmin.hpp>

#include "monitor/engine/calls.hpp"
#include "monitor/engine/engine.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

using Shown = std::span<const detail::Shown>;

/// A std::stringbuf would allocate inside libstdc++, with an operator new that the test may have
/// replaced.
class TextBuffer final : public std::streambuf {
 public:
  std::string text;

 private:
  int_type overflow(int_type c) override {
    text.push_back(traits_type::to_char_type(c));
    return c;
  }
};

bool open_call(const char* name, Shown arguments, Caller caller) {
  Thread* self = this_thread;
  if (self == nullptr) return true;
  engine->set_up().offer_checkpoint();
  CallState& call = self->call;
  EventRecorder* recorder = engine->recorder();
  const bool names_call = call.depth == 0 || (call.depth == 1 && call.is_stress_body);
  const CallId id{self->key, call.next_iteration};
  if (call.depth == 0) {
    ++call.next_iteration;
    call.draws = 0;
    if (engine->plan().scenario.removes(id)) return false;
  }
  // Before the scheduling point, while the arguments still have the values that the call will get.
  const std::string text =
      recorder == nullptr || !recorder->is_on() ? "" : text_of_call(name, arguments);
  if (call.depth == 0) {
    begin_call(*self, {.id = id, .thread = self->index}, caller);
  } else {
    ++call.depth;
  }
  if (names_call) {
    if (call.index != kNone) recorder->event_sink().on_call_text(call.index, text);
    return true;
  }
  engine->step(*self, EventKind::label_begin, nullptr, caller);
  engine->emit(*self);
  if (recorder != nullptr) recorder->event().value = recorder->add_label(text);
  return true;
}

}  // namespace

std::string join(Shown values, const char* separator) {
  const InterpositionOff interposition_off;
  TextBuffer buffer;
  detail::Text out(&buffer);
  for (const detail::Shown& value : values) {
    if (&value != values.data()) out << separator;
    value.print(out, value.value);
  }
  return std::move(buffer.text);
}

std::string text_of_call(const char* name, Shown arguments) {
  std::string text = name;
  return text.append("(").append(arguments.empty() ? "" : join(arguments, ", ")).append(")");
}

void reject_argument(const std::string& message) {
  if (this_thread == nullptr) throw std::invalid_argument(message);
  engine->endings().give_up(Ending::unsupported, message);
}

int pick(int n) {
  if (n <= 0)
    reject_argument("pick(" + std::to_string(n) +
                    ") has nothing to choose from; give it at least 1");
  if (this_thread != nullptr) {
    engine->set_up().offer_checkpoint();
    return static_cast<int>(draw_pick(*this_thread, static_cast<std::uint32_t>(n)));
  }
  thread_local Random random(mix(::pthread_self(), static_cast<std::uint64_t>(std::clock())));
  return static_cast<int>(random.below(static_cast<std::uint32_t>(n)));
}

int parameter(const char* name, int usual, int least, int most) {
  const std::string_view text = name;
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (text.empty() || !std::ranges::all_of(text, is_in_name))
    reject_argument("a parameter's name takes only letters, digits and underscores");
  int value = usual;
  if (this_thread != nullptr) {
    engine->set_up().offer_checkpoint();
    const std::vector<Parameter>& given = engine->plan().scenario.parameters;
    if (const auto found = std::ranges::find(given, text, &Parameter::name); found != given.end())
      value = found->value;
    if (EventRecorder* recorder = engine->recorder())
      recorder->event_sink().on_declaration({name, least, most});
  }
  if (value >= least && value <= most) return value;
  reject_argument("the parameter " + std::string(text) + " is " + std::to_string(value) +
                  ", but must be from " + std::to_string(least) + " to " + std::to_string(most));
}

namespace detail {

bool begin_call(const char* name, const Shown* arguments, std::size_t count) {
  return stressmin::open_call(name, {arguments, count}, Caller::here());
}

void fail_check(const CheckSource& source, const Shown* operands, std::size_t count) {
  std::string message = source.text;
  if (count > 0) message.append(" (").append(join({operands, count}, " vs ")).append(")");
  const std::string location =
      std::string(file_name(source.file)) + ':' + std::to_string(source.line);
  if (this_thread != nullptr) {
    engine->endings().fail(
        {.kind = FailureKind::assertion, .message = message, .location = location});
  }
  static_cast<void>(
      std::fprintf(stderr, "check failed at %s: %s\n", location.c_str(), message.c_str()));
  std::abort();
}

void* as_libstdcxx_ostream(Text& out) { return static_cast<std::ostream*>(&out); }
void show_signed(detail::Text& out, long long value) { out << value; }
void show_unsigned(detail::Text& out, unsigned long long value) { out << value; }
void show_floating(detail::Text& out, double value) { out << value; }
void show_character(detail::Text& out, char value) { out << '\'' << value << '\''; }
void show_word(detail::Text& out, const char* word) { out << word; }

void show_pointer(detail::Text& out, const volatile void* value) {
  if (value == nullptr) return show_word(out, "null");
  out << const_cast<const void*>(value);
}

void show_string(detail::Text& out, const char* text, std::size_t size) {
  constexpr std::size_t kLongestShown = 200;
  if (text == nullptr && size != 0) return show_word(out, "null");
  const std::string_view whole = size == SIZE_MAX ? text : std::string_view(text, size);
  out << '"' << whole.substr(0, kLongestShown) << (whole.size() > kLongestShown ? "..." : "")
      << '"';
}

}  // namespace detail

extern "C" {

STRESSMIN_API int stressmin_call_begin(const char* name) {
  return open_call(name, {}, Caller::here()) ? 1 : 0;
}

STRESSMIN_API void stressmin_call_end() {
  Thread* self = this_thread;
  // C has no way to leave this out for a call that was skipped.
  if (self == nullptr || self->call.depth == 0) return;
  CallState& call = self->call;
  if (call.depth == 1) return end_call(*self, Caller::here());
  if (--call.depth == 1 && call.is_stress_body) return;
  engine->step(*self, EventKind::label_end, nullptr, Caller::here());
  engine->emit(*self);
}

STRESSMIN_API void stressmin_quiet_begin() {
  Thread* self = this_thread;
  if (self == nullptr) return;
  if (!self->scopes.is_in(Scope::quiet)) self->quiet_repeats = 0;
  self->scopes.enter(Scope::quiet);
  engine->start_countdown(*self);
}

STRESSMIN_API void stressmin_quiet_end() {
  Thread* self = this_thread;
  if (self == nullptr) return;
  self->scopes.leave(Scope::quiet);
  engine->start_countdown(*self);
}
}

}  // namespace stressmin
