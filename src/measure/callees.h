#pragma once

#include <string>

#include "core/code.h"
#include "core/job.h"

namespace perfslice {

// Finds SYMBOL in the program. Failing that, it looks both in the first of the program's libraries
// that has it, and in the programs that the arguments name. SYMBOL@PATH looks in that file. Throws
// an Error that suggests the nearest name.
Callee find_callee(const std::string& typed, const Program& program);

}  // namespace perfslice
