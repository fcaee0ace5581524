#pragma once

#include <string>

namespace perfslice {

// Whether the executable at `path` is linked with libperfslice itself.
bool links_with_library(const std::string& path);

}  // namespace perfslice
