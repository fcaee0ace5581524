#pragma once

#include <string>
#include <vector>

#include "core/error.h"
#include "core/job.h"

namespace perfslice {

// Finds what a shell would execute for `argv`: it searches PATH, and hands a text file without
// `#!` to /bin/sh. Throws Error with status 127 (missing) or 126 (cannot be executed).
Program resolve_command(const std::vector<std::string>& argv);

// Whether executing `path` would change our user or group, or grant capabilities. The kernel then
// detaches the process's counters, and withholds the privileges from a traced process.
bool gains_privileges(const std::string& path);

// The Error, with status 126 or 127, for an execve of `path` that failed with `error_number`.
Error exec_error(const std::string& path, int error_number);

}  // namespace perfslice
