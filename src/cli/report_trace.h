#pragma once

#include "cli/output_options.h"
#include "cli/reading.h"
#include "cli/trace_options.h"

namespace perfslice {

// Expands a stored trace. Throws Error.
void report_trace(Reading& reading, const TraceFlags& flags, const Query& query, bool symbols,
                  const OutputOptions& output);

}  // namespace perfslice
