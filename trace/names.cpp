#include "trace/names.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

namespace stressmin {
namespace {

const SourceLine* chief_frame(const Run& run, CallStackIndex call_stack) {
  return call_stack == kNone ? nullptr : stressmin::chief_frame(run.call_stacks[call_stack].source);
}

}  // namespace

const SourceLine* chief_frame(Frames frames) {
  const auto found = std::ranges::find_if(frames, [](const SourceLine& source) {
    return !source.file.empty() || !source.instruction.empty();
  });
  return found == frames.end() ? (frames.empty() ? nullptr : frames.data()) : &*found;
}

std::string location_of(const Run& run, Frames frames) {
  const SourceLine* source = chief_frame(frames);
  return source == nullptr ? "" : location_of(run, *source);
}

std::string allocation_site_of(const Run& run, CallStackIndex call_stack) {
  return call_stack == kNone
             ? ""
             : location_of(run, without_allocators(run.call_stacks[call_stack].source));
}

std::string object_of(const Run& run, std::size_t event) {
  const Event& found = run.events[event];
  if (!has_object(found.kind)) return {};
  const ObjectName* object = object_at(run, found.address, event);
  if (object == nullptr) return in_hexadecimal(found.address);
  return found.kind == EventKind::free && !object->whole.empty() ? object->whole : object->name;
}

std::string without_instance(const std::string& object) {
  if (object.starts_with("heap") && object.find_first_not_of("0123456789+", 4) == std::string::npos)
    return "heap memory";
  const std::size_t sign = object.find('#');
  if (sign == std::string::npos) return object;
  return object.substr(0, sign) +
         object.substr(std::min(object.find_first_not_of("0123456789", sign + 1), object.size()));
}

std::string location_of(const Run& run, const SourceLine& source) {
  if (!source.file.empty()) {
    return std::string(file_name(source.file)) + ':' + std::to_string(source.line);
  }
  return offset_in(run.modules[source.code.module], source.code.offset);
}

std::string offset_in(const Module& module, std::uint64_t offset) {
  return std::string(file_name(module.path)).append("+").append(in_hexadecimal(offset));
}

std::string in_hexadecimal(std::uint64_t number) {
  std::array<char, 16> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), number, 16).ptr;
  return std::string("0x").append(digits.begin(), end);
}

std::string location_of(const Run& run, CallStackIndex call_stack) {
  const SourceLine* source = chief_frame(run, call_stack);
  return source == nullptr ? "" : location_of(run, *source);
}

std::string_view instruction_of(const Run& run, CallStackIndex call_stack) {
  const SourceLine* source = chief_frame(run, call_stack);
  return source == nullptr ? std::string_view() : source->instruction;
}

std::string describe(const Run& run, const SourceLine& source) {
  std::string text = location_of(run, source);
  if (!source.function.empty()) text.append(" in ").append(source.function);
  if (!source.instruction.empty()) text.append(": ").append(source.instruction);
  return text;
}

const ObjectName* object_at(const Run& run, std::uint64_t address, std::size_t event) {
  auto after = std::ranges::partition_point(run.objects, [&](const ObjectName& object) {
    return object.address < address || (object.address == address && object.since <= event);
  });
  if (after != run.objects.begin() && std::prev(after)->address == address) return &*--after;
  // What was touched only outside the kept spans has been named at the end of the run.
  const bool is_named_later = after != run.objects.end() && after->address == address &&
                              !run.is_whole() && after->since == run.events.size();
  return is_named_later ? &*after : nullptr;
}

std::string thread_name(ThreadIndex thread) {
  return thread == kMainThread ? "the main thread" : "thread " + std::to_string(thread);
}

std::string signal_name(int signal) {
  constexpr int kCancellation = 32;  // glibc keeps this one and the next for itself.
  if (signal >= kCancellation + 2) return "SIGRTMIN+" + std::to_string(signal - kCancellation - 2);
  if (signal == kCancellation) return "SIGCANCEL";
  const char* name = ::sigabbrev_np(signal);
  return name == nullptr ? "signal " + std::to_string(signal) : std::string("SIG") + name;
}

bool is_system_header(std::string_view path) {
  return path.starts_with("/usr/include/") || path.starts_with("/usr/local/include/") ||
         path.starts_with("/usr/lib/");
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace stressmin
