#pragma once

#include <vector>

#include "engine/native/trail.h"
#include "engine/translate/path_reader.h"

namespace perfslice {

// Each makes readers that add a thread's trail to `threads` when it ends. Once a pass has used 1 GB
// for them, it keeps only totals.
PathReaders found_readers(std::vector<FoundThread>& threads);
PathReaders timed_readers(std::vector<TimedThread>& threads);

}  // namespace perfslice
