#pragma once

#include "trace/symbols/symbolizer.hpp"

namespace stressmin {

/// Gives the run's failure and its waiters their locations. Cheap enough for every candidate.
void locate_failure(Run& run, Symbolizer& symbolizer);

/// Gives every call stack its source lines.
void resolve_call_stacks(Run& run, Symbolizer& symbolizer);

/// Adds the source lines and the names of objects, which a report needs without the program. It
/// uses up the regions of the run.
void annotate(Run& run, Symbolizer& symbolizer);

/// Fills Run::objects and Run::origins from the run's regions. Places must be resolved.
void name_objects(Run& run, Symbolizer& symbolizer);

}  // namespace stressmin
