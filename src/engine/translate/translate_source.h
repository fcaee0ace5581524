#pragma once

#include <memory>

#include <vector>
#include "core/column.h"
#include "core/job.h"
#include "core/source.h"

namespace perfslice {

// Runs the program under the runtime, and reads what its threads write to shared memory.
std::unique_ptr<Source> make_translate_source(const Job& job,
                                              const std::vector<HostedEvent>& hosted);

}  // namespace perfslice
