#pragma once

#include "analysis/simpoints/row_vectors.h"
#include "report/output.h"
#include "report/recording.h"

namespace perfslice {

// Replays the file into `vectors`. Throws Error if it has no vectors, or none that `query` keeps.
void read_vectors(Recording& recording, const Query& query, RowVectors& vectors);

// Writes SimPoint's .bb format. Throws Error.
void report_vectors(Recording& recording, const Query& query, const Output& output);

}  // namespace perfslice
