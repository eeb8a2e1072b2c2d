#pragma once

#include <string>

#include "cli/session/session.hpp"

namespace stressmin {

/// With "min", NAME.bin becomes NAME.min.bin.
std::string with_infix(std::string_view path, std::string_view infix);

/// Takes such an infix out again, if the path has it.
std::string without_infix(const std::string& path, std::string_view infix);

/// Throws unless `output` can be written, and is not `input`.
void check_output(const std::string& output, const std::string& input);

/// Returns the failure that an earlier search has saved at `path`, if the program still has it.
std::optional<Trace> reproduce_saved_failure(Session& session, const std::string& path);

/// Returns a short name for a file that belongs to this command. `title` makes it recognizable.
std::string file_stem_for(std::string_view title, const Program& program);

/// Minimizes the result's trace, and stores it at `path`. If that file holds a smaller trace of
/// the same failure already, it is left as it is, and that trace becomes the result's.
void shrink(Session& session, TestResult& test_result, const std::string& path,
            const Session::ReductionBudget& budget);

}  // namespace stressmin
