// What a program's ELF file tells about it before it runs.
#pragma once

#include <string>
#include <vector>

namespace perfslice {

// Whether the executable at `path` is linked with libperfslice itself.
bool links_with_library(const std::string& path);

// Why the program in that file must not be traced: it uses ptrace itself, as sanitizers' leak
// checks and debuggers do. Empty if there is no sign of that.
std::string ptrace_conflict(const std::string& path);

// Whether it is sure to fail when it exits: it has a leak check, and the environment in that file
// of /proc leaves the check on.
bool checks_for_leaks(const std::string& path, const std::string& environment_file);
// Whether it may start a tracer of its own.
bool calls_ptrace(const std::string& path);

// The files that the dynamic loader `interpreter` would load for `program`, in its order of search.
// None if it cannot tell. Nothing of the program is run.
std::vector<std::string> libraries_of(const std::string& program, const std::string& interpreter);

}  // namespace perfslice
