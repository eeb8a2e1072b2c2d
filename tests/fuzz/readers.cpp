#include "tests/fuzz/readers.hpp"

#include <sstream>

#include "cli/session/settings.hpp"
#include "explain/report/clusters.hpp"
#include "explain/report/html.hpp"
#include "explain/report/json.hpp"
#include "explain/report/perfetto.hpp"
#include "os/error.hpp"
#include "search/generate/clusters.hpp"
#include "trace/format/file.hpp"
#include "trace/format/packing.hpp"

namespace stressmin::testing {
namespace {

void report_in_every_way(const Trace& trace) {
  std::ostringstream out;
  write_text(out, trace, "t.bin", {.width = 80});
  write_events(out, trace.run);
  write_html(out, trace, "t.bin");
  write_perfetto(out, trace);
  const TestResult result{.trace = trace};
  to_json({&result, 1}, {});
  Clusterer clusterer;
  clusterer.add(trace, "t.bin");
  write_clusters(out, clusterer.result(1), {});
  guide_of(trace.run);
}

bool try_as_file(std::string_view bytes) {
  std::optional<Trace> trace;
  try {
    trace = decode_trace(bytes, "t.bin");
  } catch (const Error&) {
    return false;
  }
  report_in_every_way(*trace);
  decode_trace(encode_trace(*trace), "t.bin");
  return true;
}

}  // namespace

bool try_as_trace(std::string_view bytes) {
  if (bytes.empty() || try_as_file(bytes)) return !bytes.empty();
  const std::uint32_t version = 1 + static_cast<unsigned char>(bytes.front()) % kTraceFormatVersion;
  const std::string_view body = bytes.substr(1);
  try_as_file(with_header(body, version));
  Packer packer;
  packer.sputn(body.data(), static_cast<std::streamsize>(body.size()));
  return try_as_file(with_header(std::move(packer).finish(), version));
}

bool try_as_settings(std::string_view bytes) {
  Settings settings;
  try {
    for (const Assignment& each : parse_settings(bytes, "s.toml")) assign(settings, each);
  } catch (const Error&) {
    return false;
  }
  format_settings(settings.setting, settings.early_timeouts, settings.watch.functions);
  return true;
}

}  // namespace stressmin::testing
