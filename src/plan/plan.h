#pragma once

#include "core/job.h"
#include "plan/host_caps.h"
#include "plan/request.h"

namespace perfslice {

// Chooses the engine and the columns, or throws an Error with the reason and a remedy. It knows the
// machine only through `host`, and opens no file: src/measure finds the program, its functions and
// the CPU model.
Job plan(const Request& request, const HostCaps& host);

// The engine that `auto` chooses when no event is named.
Engine default_engine(const HostCaps& host);

}  // namespace perfslice
