#pragma once

#include <optional>
#include <string>

#include "cli/command_line.h"
#include "cli/output_options.h"
#include "cli/reading.h"

namespace perfslice {

struct SimPointFlags {
  explicit SimPointFlags(CommandLine& line);

  // Throws Error if the others are given without --simpoints.
  bool wanted() const;

  std::optional<std::string> prefix, most, seed;
  bool code_only = false;
};

// Writes PREFIX.simpoints and PREFIX.weights, and prints how well they stand for the run. Throws
// Error.
void report_simpoints(Reading& reading, const Query& query, const SimPointFlags& flags,
                      const OutputOptions& output);

}  // namespace perfslice
