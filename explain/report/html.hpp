#pragma once

#include <ostream>
#include <string>

#include "trace/trace.hpp"

namespace stressmin {

/// One self-contained page. It quotes the source lines of those files that this machine has.
void write_html(std::ostream& out, const Trace& trace, const std::string& path);

}  // namespace stressmin
