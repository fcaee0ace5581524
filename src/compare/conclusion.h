#pragma once

#include <string>

#include "compare/comparison.h"
#include "compare/findings.h"

namespace perfslice {

// ", most in parse (+1200)", for the function that changed most in the total's direction; or empty.
std::string culprit(const Comparison& comparison, ColumnPair event);

// Sets the sentence that `found` leads with, and whether the change has a place.
void conclude(const Comparison& comparison, const FunctionKeys& keys, Findings& found);

}  // namespace perfslice
