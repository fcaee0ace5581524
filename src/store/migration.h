// What the first recordings hold only by implication, or in words.
#pragma once

#include "core/run_sink.h"

namespace perfslice {

// For a header without `attached`.
void migrate_setup(Setup& setup);

// For the end of a run without `omissions`.
void migrate_outcome(Outcome& outcome);

}  // namespace perfslice
