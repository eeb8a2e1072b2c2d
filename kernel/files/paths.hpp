#pragma once

#include <span>
#include <string>

#include "kernel/object.hpp"

namespace stressmin::kernel {

/// Returns what the steps on a path, and on the descriptors that are opened by it, act on.
Object object_for_path(const std::string& path);

/// Makes a `chdir` or an `fchdir`, which lasts until the end of the run.
long change_directory(SystemCall& call);

/// The loader's work on files is no part of the schedule.
bool is_of_the_loader(const SystemCall& call);

/// In a run with private files, these replace a path with the real one: of what is there, or of
/// something new. They return minus the error that the call would have.
long redirect_to_look(int directory, std::string& path);
long redirect_to_create(int directory, std::string& path);

/// Notes that the run has made something at the path that it has given.
void note_created(int directory, const std::string& path);

/// The first process calls these two around a run. Such files as are `hidden` do not exist for a
/// run with private files. A run that stressmin has ended early has had no chance to clean up, so
/// what it has made is removed. What any other leaves behind is noted.
void begin_files(bool are_private, std::span<const std::string> hidden);
void end_files(Ending ending);

}  // namespace stressmin::kernel
