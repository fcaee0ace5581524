#pragma once

#include "cli/command_line.h"

namespace perfslice {

// Each takes the arguments after its name, and returns the exit status or throws Error.
int run_stat(const Arguments& arguments);

}  // namespace perfslice
