#pragma once

#include <string>

namespace perfslice {

// The argument of --signal: USR1, sigusr1, 10 or RTMIN+1. Throws Error.
int parse_signal(const std::string& text);

}  // namespace perfslice
