#pragma once

#include <string>
#include <vector>

namespace perfslice {

// The files that the dynamic loader `interpreter` would load for `program`, in its order of search.
// None if it cannot tell. Nothing of the program is run.
std::vector<std::string> libraries_of(const std::string& program, const std::string& interpreter);

}  // namespace perfslice
