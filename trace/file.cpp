// The trace file. docs/trace-format.md describes the layout.

#include "trace/file.hpp"

#include <zstd.h>

#include <algorithm>
#include <memory>
#include <sstream>

#include "trace/archive.hpp"
#include "trace/error.hpp"
#include "trace/storage.hpp"

namespace stressmin {
namespace {

using Output = cereal::PortableBinaryOutputArchive;

/// A reader that knows how many bytes there are, so that a false length allocates nothing.
class Input : public cereal::PortableBinaryInputArchive {
 public:
  explicit Input(std::istream& stream) : PortableBinaryInputArchive(stream), stream_(stream) {}

  [[nodiscard]] std::uint64_t remaining() const {
    return static_cast<std::uint64_t>(std::max<std::streamsize>(stream_.rdbuf()->in_avail(), 0));
  }

 private:
  std::istream& stream_;
};

}  // namespace
}  // namespace stressmin

namespace cereal {

/// Every length in the file passes through here; no element takes less than a byte.
void epilogue(PortableBinaryInputArchive& archive, const SizeTag<size_type&>& tag) {
  if (tag.size > static_cast<stressmin::Input&>(archive).remaining()) {
    throw Exception("a length exceeds the file");
  }
}

}  // namespace cereal

namespace stressmin {

void serialize(auto& archive, CodeAddress& v) { archive(v.module, v.offset); }
void serialize(auto& archive, SourceLine& v) { archive(v.function, v.file, v.line, v.code); }
void serialize(auto& archive, Place& v) { archive(v.site, v.stack, v.source); }
void serialize(auto& archive, Module& v) { archive(v.path, v.system); }
void serialize(auto& archive, ObjectName& v) { archive(v.address, v.since, v.name, v.origin); }
void serialize(auto& archive, RunSize& v) { archive(v.threads, v.calls, v.preemptions, v.events); }
void serialize(auto& archive, Milestone& v) { archive(v.pass, v.candidates, v.size); }
void serialize(auto& archive, Cause& v) { archive(v.events, v.missing, v.passing); }

void serialize(auto& archive, Call& v) { archive(v.id, v.thread, v.team, v.role, v.phase, v.text); }

void serialize(auto& archive, Run& v) {
  archive(v.threads, v.calls, v.picks);
  // Events go field by field, since like values side by side compress far better.
  cereal::size_type count = v.events.size();
  archive(cereal::make_size_tag(count));
  v.events.resize(count);
  const auto column = [&](auto Event::*field) {
    for (Event& event : v.events) archive(event.*field);
  };
  column(&Event::thread);
  column(&Event::call);
  column(&Event::place);
  column(&Event::kind);
  column(&Event::size);
  column(&Event::flags);
  column(&Event::address);
  column(&Event::value);
  archive(v.labels, v.modules, v.places, v.objects, v.origins, v.failure, v.output);
}

void serialize(auto& archive, Program& v) {
  archive(v.path, v.arguments, v.directory, v.build_id, v.test);
}

void serialize(auto& archive, Reduction& v) {
  archive(v.original, v.schedule_dependent, v.milestones, v.notes, v.cause);
}

void serialize(auto& archive, Trace& v) {
  archive(v.program, v.seed, v.scenario, v.limits, v.run, v.reduction);
}

namespace {

constexpr std::string_view kMagic = "stressmin trace\n";
constexpr std::size_t kVersionAt = kMagic.size();
constexpr std::size_t kLengthAt = kVersionAt + 4;
constexpr std::size_t kChecksumAt = kLengthAt + 8;
constexpr std::size_t kHeaderSize = kChecksumAt + 8;

void append_number(std::string& bytes, std::uint64_t number, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) bytes.push_back(static_cast<char>(number >> (8 * i)));
}

std::uint64_t number_at(std::string_view bytes, std::size_t offset, std::size_t size) {
  std::uint64_t number = 0;
  while (size-- > 0) number = number << 8 | static_cast<unsigned char>(bytes[offset + size]);
  return number;
}

std::string compress(std::string_view bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) {
    throw Error(std::string("cannot compress the trace: ") + ZSTD_getErrorName(size));
  }
  packed.resize(size);
  return packed;
}

/// Streams, so that memory follows the real content and not what the frame header claims.
std::optional<std::string> decompress(std::string_view packed) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  std::string bytes;
  std::string chunk(ZSTD_DStreamOutSize(), '\0');
  ZSTD_inBuffer in{packed.data(), packed.size(), 0};
  for (;;) {
    ZSTD_outBuffer out{chunk.data(), chunk.size(), 0};
    const std::size_t wanted = ZSTD_decompressStream(context.get(), &out, &in);
    if (ZSTD_isError(wanted) != 0) return std::nullopt;
    bytes.append(chunk, 0, out.pos);
    if (wanted == 0) return bytes;
    if (in.pos == in.size && out.pos < out.size) return std::nullopt;
  }
}

bool is_consistent(const Trace& trace) {
  if (!is_consistent(trace.run) || !trace.run.failure || trace.run.threads.empty()) return false;
  if (!trace.reduction || !trace.reduction->cause) return true;
  const Cause& cause = *trace.reduction->cause;
  const std::size_t steps = cause.events.size() + (cause.missing == kNone ? 0 : 1);
  return is_consistent(cause.passing) && (steps == 2 || steps == 3) &&
         (cause.missing == kNone || cause.missing < cause.passing.events.size()) &&
         std::ranges::max(cause.events) < trace.run.events.size();
}

std::optional<Trace> parse(std::string_view packed) {
  std::optional<std::string> bytes = decompress(packed);
  if (!bytes) return std::nullopt;
  std::istringstream stream(std::move(*bytes));
  Trace trace;
  try {
    Input archive(stream);
    archive(trace);
  } catch (const cereal::Exception&) {
    return std::nullopt;
  }
  if (!is_consistent(trace)) return std::nullopt;
  trace.limits.races_fail_test = trace.run.failure->kind == FailureKind::race;
  return trace;
}

void check_magic(std::string_view bytes, const std::string& name) {
  if (bytes.empty()) throw Error(name + " is empty; record the trace again");
  if (!kMagic.starts_with(bytes.substr(0, kMagic.size()))) {
    throw Error(name + " is not a stressmin trace; `stressmin record PROGRAM` writes one");
  }
}

}  // namespace

std::string encode_trace(const Trace& trace) {
  std::ostringstream stream;
  Output(stream, Output::Options::LittleEndian())(trace);
  const std::string packed = compress(stream.view());
  std::string bytes(kMagic);
  append_number(bytes, kTraceFormatVersion, 4);
  append_number(bytes, packed.size(), 8);
  append_number(bytes, hash_text(packed), 8);
  return bytes + packed;
}

Trace decode_trace(std::string_view bytes, const std::string& name) {
  const std::string truncated = name + " is truncated; copy or record it again";
  const std::string damaged = name + " is damaged";
  check_magic(bytes, name);
  if (bytes.size() < kHeaderSize) throw Error(truncated);
  const std::uint64_t version = number_at(bytes, kVersionAt, 4);
  if (version > kTraceFormatVersion) {
    throw Error(name + " comes from a newer stressmin (format version " + std::to_string(version) +
                "; this one reads up to " + std::to_string(kTraceFormatVersion) +
                "); upgrade stressmin");
  }
  const std::string_view packed = bytes.substr(kHeaderSize);
  const std::uint64_t length = number_at(bytes, kLengthAt, 8);
  const bool intact = hash_text(packed) == number_at(bytes, kChecksumAt, 8);
  if (!intact && packed.size() < length) throw Error(truncated);
  if (!intact) throw Error(damaged + " (its checksum does not match); copy or record it again");
  std::optional<Trace> trace;
  if (version != 0 && packed.size() == length) trace = parse(packed);
  if (!trace) throw Error(damaged + " (its content makes no sense); copy or record it again");
  return std::move(*trace);
}

Trace load_trace(const std::string& path) {
  check_magic(read_file(path, kMagic.size()), path);  // before reading a large foreign file
  return decode_trace(read_file(path), path);
}

void save_trace(const Trace& trace, const std::string& path) {
  write_file(path, encode_trace(trace));
}

}  // namespace stressmin
