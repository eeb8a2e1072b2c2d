#pragma once

#include <string>
#include <string_view>

#include "trace/frames.hpp"
#include "trace/run.hpp"

// These functions name the lines, objects and threads of a run. explain/report/ makes sentences of
// the names.

namespace stressmin {

/// Returns text such as "account.hpp:27", or "bank+0x12ab" without debug information, or nothing.
std::string location_of(const Run& run, CallStackIndex call_stack);
std::string location_of(const Run& run, const SourceLine& source);
std::string location_of(const Run& run, Frames frames);

/// Returns the innermost frame with a line, unless that has called into a watched binary. It is
/// null if there are no frames.
const SourceLine* chief_frame(Frames frames);

/// Returns the location of an allocation, in the first function that does more than allocate.
std::string allocation_site_of(const Run& run, CallStackIndex call_stack);

/// Returns text such as "bank+0x12ab"
std::string offset_in(const Module& module, std::uint64_t offset);
std::string in_hexadecimal(std::uint64_t number);

/// Returns the instruction at a place's location, or nothing if it is a line of source.
std::string_view instruction_of(const Run& run, CallStackIndex call_stack);

/// Returns text such as "account.hpp:27 in Account::transfer", or "bank+0x12ab: add dword ptr
/// [rdi], 3"
std::string describe(const Run& run, const SourceLine& source);

const ObjectName* object_at(const Run& run, std::uint64_t address, std::size_t event);

/// Returns the name of the event's object, or nothing if it has none.
std::string object_of(const Run& run, std::size_t event);

/// Returns text such as "thread 2", or "the main thread".
std::string thread_name(ThreadIndex thread);

/// Returns "Node.next" for "Node#2.next", and "heap memory" for "heap2+8".
std::string without_instance(const std::string& object);

/// Returns whether the file belongs to an installed library, and so not to the user's project.
bool is_system_header(std::string_view path);

/// Returns the last component of a path.
std::string_view file_name(std::string_view path);

/// Returns text such as "SIGUSR1" or "SIGRTMIN+2".
std::string signal_name(int signal);

}  // namespace stressmin
