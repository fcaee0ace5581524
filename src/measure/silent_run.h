#pragma once

#include "measure/measurement.h"

namespace perfslice {

// `perfslice run`: runs the command, prints only what went wrong, and returns the command's status.
// If the alarm leaves the command stopped, this prints how to debug it, and waits until it ends.
int run_without_output(const Measurement& measurement, bool quiet);

}  // namespace perfslice
