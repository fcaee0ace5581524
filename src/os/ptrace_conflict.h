#pragma once

#include <string>

namespace perfslice {

// Why the program in that file must not be traced: it uses ptrace itself, as sanitizers' leak
// checks and debuggers do. Empty if there is no sign of that.
std::string ptrace_conflict(const std::string& path);

}  // namespace perfslice
