#pragma once

#include <string>

#include "monitor/kernel/object.hpp"

namespace stressmin::kernel {

/// Returns what the steps on a path, and on the descriptors that are opened by it, act on.
Object object_for_path(const std::string& path);

/// Makes the step of a call on a path, unless no thread of a test changes such files. Returns
/// whether it has, and the step then has to be ended.
bool step_on_path(SystemCall& call, const std::string& path, bool changes);
long end_step_on_path(SystemCall& call, const std::string& path, bool changes, long result);

/// Returns the path with the kernel's ids in place of the test's, which mean nothing to /proc.
std::string with_real_ids(std::string path);

/// Notes that the run has made something at the path, which is a change of its directory too.
void note_new_file(int directory, const std::string& path);

/// Makes a `chdir` or an `fchdir`, which lasts until the end of the run.
long change_directory(SystemCall& call);

/// The loader's work on files is no part of the schedule.
bool is_of_the_loader(const SystemCall& call);

}  // namespace stressmin::kernel
