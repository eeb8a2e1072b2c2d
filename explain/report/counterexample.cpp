#include "explain/report/counterexample.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <sstream>

#include "explain/report/source.hpp"
#include "explain/report/wording.hpp"
#include "explain/report/written_test.hpp"
#include "trace/generated.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kFewestInALoop = 3;

std::string identifier(std::string_view text) {
  std::string word(text);
  std::ranges::replace_if(
      word, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return word;
}

std::string literal(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
  return quoted + '"';
}

class TestWriter {
 public:
  explicit TestWriter(const Trace& trace)
      : trace_(trace),
        run_(trace.run),
        violation_(*run_.failure->violation),
        declaration_(find_written_test(run_)) {
    for (std::uint32_t i = 0; i < run_.events.size(); ++i) {
      const Event& event = run_.events[i];
      if (event.kind == EventKind::call_begin) began_[event.call] = i;
      if (event.kind == EventKind::call_end) ended_[event.call] = i;
    }
    for (const Answer& answer : violation_.answers) {
      const Call& call = run_.calls[answer.call];
      has_two_objects_ |= !call.text.starts_with(method_of(run_, answer.call));
      if (call.phase == Phase::concurrent) note_predecessors(answer.call);
    }
  }

  std::string write() {
    std::map<ThreadIndex, std::string> threads;
    std::vector<std::string> prefix;
    std::string observers;
    for (const Answer& answer : violation_.answers) {
      const Call& call = run_.calls[answer.call];
      if (call.phase == Phase::prefix) prefix.push_back(statement_for(answer));
      if (call.phase == Phase::observing) observers += "  " + statement_for(answer) + '\n';
      if (call.phase == Phase::concurrent) add_to_thread(threads[call.thread], answer);
    }
    std::string text =
        fmt::format("STRESS_TEST({}_case) {{\n", identifier(title_of(trace_.program)));
    if (may_rightly_block())
      text +=
          "  // A call here can block on correct code too, so keep the trace as the regression "
          "test.\n";
    if (!declaration_.preamble.empty()) text += "  " + declaration_.preamble + '\n';
    for (const auto& [name, callable] : lambdas_)
      text += fmt::format("  const auto {} = {};\n", name, callable);
    text += has_two_objects_ ? make("a", 0) + make("b", 1) : make("object", 0);
    if (!results_.empty())
      text += fmt::format("  stressmin::Result {};\n", fmt::join(results_, ", "));
    for (const CallIndex call : awaited_)
      text += fmt::format("  bool ended{} = false;\n", call + 1);
    if (!awaited_.empty()) text += "  bool in_order = true;\n";
    for (auto first = prefix.begin(); first != prefix.end();) {
      const auto alike = std::find_if(first, prefix.end(),
                                      [&](const std::string& line) { return line != *first; }) -
                         first;
      const bool loops = static_cast<std::size_t>(alike) >= kFewestInALoop;
      text += loops ? fmt::format("  for (int i = 0; i < {}; ++i) {}\n", alike, *first)
                    : "  " + *first + '\n';
      first += loops ? alike : 1;
    }
    if (!threads.empty()) text += "  stressmin::stress({\n";
    for (const auto& [thread, body] : threads) {
      const bool is_one_line = std::ranges::count(body, '\n') == 1;
      text += is_one_line ? fmt::format("    stressmin::role(1, 1, [&] {{ {} }}),\n", trimmed(body))
                          : fmt::format("    stressmin::role(1, 1, [&] {{\n{}    }}),\n", body);
    }
    if (!threads.empty()) text += "  });\n";
    if (!awaited_.empty()) conditions_.emplace_back("in_order");
    text += observers;
    if (violation_.culprit != kNone)
      text += fmt::format("  STRESS_CHECK(!({}));\n", fmt::join(conditions_, " && "));
    return text + '}';
  }

 private:
  /// The same results may be right if these calls overlap, so the test must know whether they did.
  void note_predecessors(CallIndex call) {
    std::map<ThreadIndex, CallIndex> latest;
    for (const auto& [other, end] : ended_) {
      const Call& earlier = run_.calls[other];
      if (earlier.phase == Phase::concurrent && earlier.thread != run_.calls[call].thread &&
          end < began_[call])
        latest[earlier.thread] = other;
    }
    for (const auto& [thread, other] : latest) {
      if (violation_.culprit != kNone && awaited_.insert(other).second)
        predecessors_.emplace(call, other);
    }
  }

  void add_to_thread(std::string& body, const Answer& answer) {
    for (auto [at, end] = predecessors_.equal_range(answer.call); at != end; ++at) {
      body += fmt::format("      STRESS_QUIET {{ in_order &= ended{}; }}\n", at->second + 1);
    }
    body += "      " + statement_for(answer) + '\n';
    if (awaited_.contains(answer.call))
      body += fmt::format("      STRESS_QUIET {{ ended{} = true; }}\n", answer.call + 1);
  }

  std::string statement_for(const Answer& answer) {
    const Call& call = run_.calls[answer.call];
    const std::string name(method_of(run_, answer.call));
    const std::string object = has_two_objects_ ? call.text.substr(0, 1) : "object";
    const std::vector<WrittenCall> shown = find_calls(
        std::string("f").append(call.text, std::min(call.text.find('('), call.text.size())), "f");
    std::vector<std::string> list =
        shown.empty() ? std::vector<std::string>() : shown.front().arguments;
    std::string callable = "&Class::" + name;
    if (const auto written = declaration_.methods.find(literal(name));
        written != declaration_.methods.end()) {
      callable = written->second.front();
      list = quote_arguments(list, std::span(written->second).subspan(1),
                             picks_of(call.id, generated::kObjectDraw + 1))
                 .value_or(list);
    }
    const std::string arguments = fmt::to_string(fmt::join(list, ", "));
    if (callable.starts_with('['))
      callable = lambdas_.emplace("call_" + identifier(name), callable).first->first;

    const bool is_checked =
        violation_.culprit == answer.call ||
        (violation_.culprit != kNone && call.phase != Phase::prefix && !answer.text.empty());
    const bool is_member = callable.starts_with('&') && callable.find("::") != std::string::npos;
    if (!is_checked && answer.kind == Answer::Kind::returned && answer.text.empty() && is_member &&
        makes_plain_object() && arguments.find('[') == std::string::npos) {
      return fmt::format("{}.{}({});", object, callable.substr(callable.rfind(':') + 1), arguments);
    }
    std::string text = fmt::format("stressmin::result_of({}, {}{}{});", object, callable,
                                   arguments.empty() ? "" : ", ", arguments);
    if (!is_checked) return text;
    results_.push_back(fmt::format("r{}", results_.size() + 1));
    const std::string result = answer.kind == Answer::Kind::threw
                                   ? "throws " + std::string(without_message(answer.text))
                                   : answer.text;
    conditions_.push_back(results_.back() + " == " + literal(result));
    return results_.back() + " = " + text;
  }

  [[nodiscard]] std::vector<std::uint32_t> picks_of(CallId call, std::uint32_t first_draw) const {
    std::vector<std::uint32_t> values;
    for (const Pick& pick : run_.picks) {
      if (pick.id.call == call && pick.id.draw >= first_draw && pick.bound != 0)
        values.push_back(pick.value);
    }
    return values;
  }

  [[nodiscard]] bool may_rightly_block() const {
    return std::ranges::any_of(violation_.orders, [](const std::vector<Answer>& order) {
      return std::ranges::count(order, Answer::Kind::blocked, &Answer::kind) > 0;
    });
  }

  [[nodiscard]] bool makes_plain_object() const {
    const std::string& factory = declaration_.factory;
    const auto has = [&](const char* word) { return factory.find(word) != std::string::npos; };
    return !has_two_objects_ && factory.starts_with('[') && !has("make_") && !has("new ") &&
           !has("_ptr");
  }

  /// Returns the factory, with the values of its picks written in.
  [[nodiscard]] std::string make(const char* name, std::size_t index) const {
    const Script* objects = generated::objects_of(trace_.scenario);
    const std::vector<std::uint32_t> values = objects != nullptr && index < objects->calls.size()
                                                  ? picks_of(objects->calls[index], 0)
                                                  : std::vector<std::uint32_t>();
    std::string text = declaration_.factory.empty() ? "your_factory" : declaration_.factory;
    std::span<const std::uint32_t> left = values;
    const bool fits =
        find_calls(text, "pick").size() == values.size() && write_picks_in(text, left);
    const std::string remark =
        fits ? "" : fmt::format("  // it picked {}", fmt::join(values, ", "));
    const std::size_t open = text.find('{');
    const std::string_view body =
        open == std::string::npos
            ? ""
            : trimmed(std::string_view(text).substr(open + 1, text.size() - open - 2));
    const bool only_returns = text.starts_with('[') && body.starts_with("return ") &&
                              body.find(';') == body.size() - 1 && text.find("->") > open;
    return only_returns
               ? fmt::format("  auto {} = {}{}\n", name, body.substr(sizeof "return"), remark)
               : fmt::format("  auto {} = {}();{}\n", name, text, remark);
  }

  const Trace& trace_;
  const Run& run_;
  const LinearizabilityViolation& violation_;
  WrittenTest declaration_;
  bool has_two_objects_ = false;
  std::map<CallIndex, std::uint32_t> began_;
  std::map<CallIndex, std::uint32_t> ended_;
  std::multimap<CallIndex, CallIndex> predecessors_;
  std::set<CallIndex> awaited_;
  std::map<std::string, std::string> lambdas_;
  std::vector<std::string> results_;
  std::vector<std::string> conditions_;
};

}  // namespace

std::vector<std::string> describe_serial_orders(const Run& run) {
  const LinearizabilityViolation& violation = *run.failure->violation;
  const bool shows_prefix = std::ranges::count(run.calls, Phase::concurrent, &Call::phase) == 0;
  std::vector<std::string> lines = {fmt::format("Made one by one{}, the calls give:",
                                                violation.is_of_model ? " on the model" : "")};
  for (const std::vector<Answer>& order : violation.orders) {
    std::vector<std::string> calls;
    for (const Answer& answer : order) {
      const Call& call = run.calls[answer.call];
      if (call.phase == Phase::prefix && !shows_prefix && !violation.is_of_model) continue;
      const std::string who =
          call.phase == Phase::concurrent ? fmt::format("[{}] ", call.thread) : "";
      calls.push_back(who + with_answer(call, answer));
    }
    lines.push_back(fmt::format("  {}", fmt::join(calls, "; ")));
  }
  if (violation.has_more_orders) lines.emplace_back("  and other orders, none of which fits");
  return lines;
}

std::vector<std::string> write_as_test(const Trace& trace) {
  std::vector<std::string> lines;
  std::istringstream text(TestWriter(trace).write());
  for (std::string line; std::getline(text, line);) {
    std::ranges::replace(line, '\t', ' ');
    lines.push_back(line.erase(line.find_last_not_of(" \r") + 1));
  }
  return lines;
}

}  // namespace stressmin
