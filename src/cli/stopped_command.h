#pragma once

#include <sys/types.h>

#include "core/job.h"
#include "core/source.h"

namespace perfslice {

// What `run --signal STOP` does once the command has stopped.

void tell_how_to_debug(pid_t pid, const Job& job, const Outcome& outcome);
// Returns its status, as a shell gives it.
int wait_until_continued_and_ended(pid_t pid);

}  // namespace perfslice
