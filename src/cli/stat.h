#pragma once

#include <string>
#include <vector>

namespace perfslice {

// `perfslice stat`, given the arguments after its name. Returns the exit status, or throws Error.
int run_stat(const std::vector<std::string>& arguments);

}  // namespace perfslice
