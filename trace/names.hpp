#pragma once

#include <string>
#include <string_view>

#include "trace/run.hpp"

// These functions name the lines, objects and threads of a run. report/ makes sentences of the
// names.

namespace stressmin {

/// Returns text such as "account.hpp:27", or "bank+0x12ab" without debug information, or nothing.
std::string location_of(const Run& run, CallStackIndex call_stack);
std::string location_of(const Run& run, const SourceLine& source);

/// Returns text such as "bank+0x12ab"
std::string offset_in(const Module& module, std::uint64_t offset);
std::string in_hexadecimal(std::uint64_t number);

/// Returns the instruction at a place's location, or nothing if it is a line of source.
std::string_view instruction_of(const Run& run, CallStackIndex call_stack);

/// Returns text such as "account.hpp:27 in Account::transfer", or "bank+0x12ab: add dword ptr
/// [rdi], 3"
std::string describe(const Run& run, const SourceLine& source);

const ObjectName* object_at(const Run& run, std::uint64_t address, std::size_t event);

/// Returns text such as "thread 2", or "the main thread".
std::string thread_name(ThreadIndex thread);

/// Returns the last component of a path.
std::string_view file_name(std::string_view path);

}  // namespace stressmin
