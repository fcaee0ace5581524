#pragma once

#include <string>

#include "core/code.h"
#include "core/job.h"

namespace perfslice {

// Finds SYMBOL in the program, or else both in the first of its libraries that has it and in the
// programs that its arguments name. SYMBOL@PATH looks in that file. Throws an Error that suggests
// the nearest.
Callee find_callee(const std::string& typed, const Program& program);

}  // namespace perfslice
