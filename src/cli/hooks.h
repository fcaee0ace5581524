#pragma once

#include <optional>
#include <string>

namespace perfslice {

// Runs the shell line, if there is one, that was given to `option`. Throws Error if it fails.
void run_hook(const char* option, const std::optional<std::string>& line, bool keep_off_stdout);

}  // namespace perfslice
