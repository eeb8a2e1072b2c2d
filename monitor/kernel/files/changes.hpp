#pragma once

#include <string>

#include "monitor/kernel/processes/table.hpp"
#include "replay/executor.hpp"

// What becomes of a run's changes to files. Private ones are dropped by the sandbox's keeper, which
// is asked only after a run that may have made some. Real ones stay, and those that could mislead a
// later run are noted.

namespace stressmin::kernel {

inline void note_possible_change() { process_table->sandbox.may_have_changed = true; }

/// Notes that the run has made something at the path.
void note_created(int directory, const std::string& path);

/// Notes that the run has given a file another name, and has taken the old one away if it `moves`.
void note_renamed(int from_directory, const std::string& from, int to_directory,
                  const std::string& to, bool moves, bool is_new);

/// Tells the keeper of a call on the path whose result may be owed to the private files.
void note_result(long result, int directory, const std::string& path, bool follows_link);

/// Does the same for a `rename` or a `link`.
void note_failed_move(long result, int from_directory, const std::string& from, int to_directory,
                      const std::string& to);

/// The server calls this once. Each run then begins with the files, the directory and the open
/// files that the constructors of libraries have left.
void keep_files_for_runs();

/// The first process calls these two around a run.
void begin_files();
void end_files(Ending ending);

}  // namespace stressmin::kernel
