#include "harness/protocol/channel_writer.hpp"

#include <algorithm>
#include <type_traits>

namespace stressmin {
namespace {

// A note is a tag and then its fields, as they are in memory. Text has its length before it.
enum class Note : std::uint8_t {
  thread,
  thread_name,
  call,
  call_text,
  label,
  pick,
  module,
  call_stack,
  region,
  declaration,
  detector_report,
  gap
};

// One list of fields for both directions.
void fields(auto visit, auto& call, std::type_identity<Call> /*type*/) {
  visit(call.id, call.thread, call.team, call.role, call.phase);
}
void fields(auto visit, auto& module, std::type_identity<Module> /*type*/) {
  visit(module.path, module.bias, module.begin, module.end, module.storage_below, module.system);
}
void fields(auto visit, auto& region, std::type_identity<Region> /*type*/) {
  visit(region.kind, region.address, region.size, region.since, region.thread, region.call_stack,
        region.depth, region.name, region.frame_pointer);
}
void fields(auto visit, auto& declaration, std::type_identity<Declaration> /*type*/) {
  visit(declaration.name, declaration.least, declaration.most);
}
void fields(auto visit, auto& detector_report, std::type_identity<DetectorReport> /*type*/) {
  visit(detector_report.kind, detector_report.identity, detector_report.accesses);
}

template <class T>
void put_field(ByteLog& log, const T& field) {
  if constexpr (std::ranges::contiguous_range<T>) {
    put_field(log, static_cast<std::uint32_t>(field.size()));
    log.append({reinterpret_cast<const char*>(field.data()), std::span(field).size_bytes()});
  } else {
    log.append({reinterpret_cast<const char*>(&field), sizeof field});
  }
}

void put(ByteLog& log, const auto&... all) { (put_field(log, all), ...); }

template <class Record>
void put_record(ByteLog& log, Note note, const Record& record) {
  fields([&](const auto&... all) { put(log, note, all...); }, record, std::type_identity<Record>());
}

/// Reads zeroes past the end, where a worker was killed in the middle of a note.
class NoteReader {
 public:
  explicit NoteReader(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] bool at_end() const { return bytes_.empty(); }

  template <class T>
  void get(T& field) {
    if constexpr (std::ranges::contiguous_range<T>) {
      field.resize(std::min<std::size_t>(get<std::uint32_t>(), bytes_.size()));
      take(field.data(), std::span(field).size_bytes());
    } else {
      take(&field, sizeof field);
    }
  }

  template <class T>
  T get() {
    T value{};
    get(value);
    return value;
  }

  template <class Record>
  void get_record(std::vector<Record>& table) {
    fields([&](auto&... all) { (get(all), ...); }, table.emplace_back(),
           std::type_identity<Record>());
  }

 private:
  void take(void* to, std::size_t size) {
    bytes_.remove_prefix(bytes_.copy(static_cast<char*>(to), size));
  }

  std::string_view bytes_;
};

void add_thread_name(Run& run, NoteReader& reader) {
  const auto thread = reader.get<ThreadIndex>();
  auto name = reader.get<std::string>();
  if (thread >= run.threads.size()) return;
  run.thread_names.resize(std::max<std::size_t>(run.thread_names.size(), thread + 1));
  run.thread_names[thread] = std::move(name);
}

/// A body with several STRESS_CALLs in a row is named after all of them.
void add_call_text(Run& run, NoteReader& reader) {
  const auto call = reader.get<CallIndex>();
  const auto text = reader.get<std::string>();
  if (call >= run.calls.size()) return;
  std::string& whole = run.calls[call].text;
  whole.append(whole.empty() ? "" : "; ").append(text);
}

}  // namespace

void ChannelWriter::prepare() const {
  channel_.events.prepare();
  channel_.choices.prepare();
  channel_.notes.prepare();
}

ChannelWriter::Prefix ChannelWriter::prefix() const {
  const std::span<const Event> events = channel_.events.items();
  return {{events.begin(), events.end()},
          std::string(text_of(channel_.notes)),
          channel_.last_step,
          channel_.steps};
}

void ChannelWriter::repeat(const Prefix& prefix) {
  channel_.events.append(prefix.events);
  channel_.notes.append(prefix.notes);
  channel_.last_step = prefix.last_step;
  channel_.steps = prefix.steps;
}

void ChannelWriter::on_gap(std::uint64_t events) {
  put(channel_.notes, Note::gap, Gap{static_cast<std::uint32_t>(channel_.events.size), events});
}

void ChannelWriter::on_thread(const ThreadRecord& thread) {
  put(channel_.notes, Note::thread, thread);
}
void ChannelWriter::on_thread_name(ThreadIndex thread, std::string_view name) {
  put(channel_.notes, Note::thread_name, thread, name);
}
void ChannelWriter::on_call(const Call& call) { put_record(channel_.notes, Note::call, call); }
void ChannelWriter::on_label(std::string_view text) { put(channel_.notes, Note::label, text); }
void ChannelWriter::on_pick(const Pick& pick) { put(channel_.notes, Note::pick, pick); }
void ChannelWriter::on_module(const Module& module) {
  put_record(channel_.notes, Note::module, module);
}
void ChannelWriter::on_region(const Region& region) {
  put_record(channel_.notes, Note::region, region);
}
void ChannelWriter::on_detector_report(const DetectorReport& detector_report) {
  put_record(channel_.notes, Note::detector_report, detector_report);
}

void ChannelWriter::on_declaration(const Declaration& declaration) {
  put_record(channel_.notes, Note::declaration, declaration);
}

void ChannelWriter::on_call_text(CallIndex call, std::string_view text) {
  put(channel_.notes, Note::call_text, call, text);
}

void ChannelWriter::on_call_stack(StackHash stack_hash, std::span<const CodeAddress> stack) {
  put(channel_.notes, Note::call_stack, stack_hash, stack);
}

void read_recording(const SharedChannel& channel, Run& run) {
  // In pieces, so that a long run is not in memory twice.
  constexpr std::size_t kPiece = 1 << 18;
  run.events.reserve(channel.events.items().size() + 1);
  for (std::span<const Event> left = channel.events.items(); !left.empty();
       channel.events.release(run.events.size())) {
    const std::span<const Event> piece = left.first(std::min(left.size(), kPiece));
    run.events.insert(run.events.end(), piece.begin(), piece.end());
    left = left.subspan(piece.size());
  }
  run.calls.reserve(static_cast<std::size_t>(
      std::ranges::count(run.events, EventKind::call_begin, &Event::kind)));
  if (channel.steps > run.events.size()) run.events.push_back(channel.last_step);
  for (NoteReader reader(text_of(channel.notes)); !reader.at_end();) {
    switch (reader.get<Note>()) {
      case Note::thread: reader.get(run.threads.emplace_back()); break;
      case Note::thread_name: add_thread_name(run, reader); break;
      case Note::call: reader.get_record(run.calls); break;
      case Note::call_text: add_call_text(run, reader); break;
      case Note::label: reader.get(run.labels.emplace_back()); break;
      case Note::pick: reader.get(run.picks.emplace_back()); break;
      case Note::module: reader.get_record(run.modules); break;
      case Note::region: reader.get_record(run.regions); break;
      case Note::declaration: reader.get_record(run.declarations); break;
      case Note::detector_report: reader.get_record(run.detector_reports); break;
      case Note::gap: reader.get(run.gaps.emplace_back()); break;
      case Note::call_stack:
        run.call_stacks.push_back(
            {reader.get<StackHash>(), reader.get<std::vector<CodeAddress>>()});
        break;
    }
  }
  channel.notes.release(channel.notes.items().size());
  run.choices.assign(channel.choices.items().begin(), channel.choices.items().end());
  channel.choices.release(run.choices.size());
  // The totals lag behind if the worker has died.
  run.totals = channel.status.totals;
  run.stall = channel.status.stall;
  const std::uint64_t accounted_for = number_of(run, run.events.size());
  if (accounted_for < run.totals.events)
    run.gaps.push_back(
        {static_cast<std::uint32_t>(run.events.size()), run.totals.events - accounted_for});
  if (run.is_whole()) run.totals = count_events(run);
}

}  // namespace stressmin
