#include "explain/report/perfetto.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "explain/report/critical_events.hpp"
#include "explain/report/failure_text.hpp"
#include "explain/report/wording.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

std::string as_json(const std::string& text) {
  return nlohmann::ordered_json(text).dump(-1, ' ', true,
                                           nlohmann::ordered_json::error_handler_t::replace);
}

/// `more` is further members, each with a comma before it.
void write_entry(std::ostream& out, char phase, const std::string& name, ThreadIndex thread,
                 std::size_t time, const std::string& more = {}) {
  // Viewers take thread 0 for the idle task.
  out << fmt::format(R"(,{}{{"ph":"{}","name":{},"pid":1,"tid":{},"ts":{}{}}})", '\n', phase,
                     as_json(name), thread + 1, time, more);
}

}  // namespace

void write_perfetto(std::ostream& out, const Trace& trace) {
  const Run& run = trace.run;
  out << R"({"traceEvents":[{"ph":"M","name":"process_name","pid":1,"args":{"name":)"
      << as_json(title_of(trace.program)) << "}}";
  for (ThreadIndex thread = 0; thread < run.threads.size(); ++thread) {
    write_entry(out, 'M', "thread_name", thread, 0,
                R"(,"args":{"name":)" + as_json(heading_of(run, thread)) + '}');
  }
  std::vector<std::size_t> open_calls(run.threads.size());
  for (std::size_t i = 0; i < run.events.size(); ++i) {
    const Event& event = run.events[i];
    const std::string detail = detail_of(run, i);
    if (event.kind == EventKind::call_begin || event.kind == EventKind::label_begin) {
      write_entry(out, 'B', detail, event.thread, i);
      ++open_calls[event.thread];
    } else if (event.kind == EventKind::call_end || event.kind == EventKind::label_end) {
      write_entry(out, 'E', detail, event.thread, i + 1);
      open_calls[event.thread] -= std::min<std::size_t>(open_calls[event.thread], 1);
    } else {
      write_entry(out, 'X', std::string(name_of(event.kind)) + (detail.empty() ? "" : ' ' + detail),
                  event.thread, i,
                  fmt::format(R"(,"dur":1,"args":{{"event":{},"place":{}}})", number_of(run, i) + 1,
                              as_json(location_of(run, event.call_stack))));
    }
  }
  for (ThreadIndex thread = 0; thread < run.threads.size(); ++thread) {
    for (std::size_t left = open_calls[thread]; left > 0; --left)
      write_entry(out, 'E', "", thread, run.events.size());
  }
  const std::vector<std::uint32_t> critical = critical_events(trace);
  for (std::size_t i = 1; i < critical.size(); ++i) {
    const std::string flow = fmt::format(R"(,"cat":"cause","id":{},"bp":"e")", i);
    write_entry(out, 's', "cause", run.events[critical[i - 1]].thread, critical[i - 1], flow);
    write_entry(out, 'f', "cause", run.events[critical[i]].thread, critical[i], flow);
  }
  write_entry(out, 'i', describe_failure(run),
              run.failure->thread == kNone ? kMainThread : run.failure->thread, run.events.size(),
              R"(,"s":"g")");
  out << "\n]}\n";
}

}  // namespace stressmin
