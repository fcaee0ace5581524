#pragma once

#include "analysis/row_vectors.h"
#include "cli/output_options.h"
#include "cli/reading.h"

namespace perfslice {

// Plays the file into `vectors`. Throws Error if it has none, or none that `query` keeps.
void read_vectors(Reading& reading, const Query& query, RowVectors& vectors);

// Writes SimPoint's .bb format. Throws Error.
void report_vectors(Reading& reading, const Query& query, const OutputOptions& output);

}  // namespace perfslice
