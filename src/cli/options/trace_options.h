#pragma once

#include "cli/options/command_line.h"
#include "report/trace_listing.h"

namespace perfslice {

// --what, --skip, --count and --disassemble: for `trace` and `report`.
void add_trace_options(CommandLine& line, TraceSelection& selection);

}  // namespace perfslice
