#pragma once

#include "core/job.h"
#include "plan/host_caps.h"
#include "plan/request.h"

namespace perfslice {

// Chooses the engine and the columns, or throws an Error with the reason and a remedy. All that it
// knows of the machine comes from `host`. It opens no file, so finding the program, its functions
// and the CPU model is left to measure.
Job plan(const Request& request, const HostCaps& host);

// What `auto` takes when no event is named.
Engine default_engine(const HostCaps& host);

}  // namespace perfslice
