// How the parts of a program differ between two runs.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "compare/change.h"
#include "compare/compared_run.h"

namespace perfslice {

// The functions whose own count changed most, largest change first. They are exact if both runs
// have profiles.
std::vector<Change> function_changes(const ComparedRun& a, const ComparedRun& b, ColumnPair columns,
                                     size_t most);

// The same for source lines; empty unless both runs have profiles with lines. A line is named as in
// B, if B has it.
std::vector<Change> line_changes(const ComparedRun& a, const ComparedRun& b, ColumnPair columns,
                                 size_t most);

// The sum of the functions that `typed` names, from the profiles; nullopt if neither run has any.
std::optional<Change> named_function(const ComparedRun& a, const ComparedRun& b, ColumnPair columns,
                                     const std::string& typed, bool with_callees);

// Every region of either run, largest change first.
std::vector<Change> region_changes(const ComparedRun& a, const ComparedRun& b, ColumnPair columns);

}  // namespace perfslice
