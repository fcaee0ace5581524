// The notes and row_remarks that follow from how a run ended.
#pragma once

#include <string>
#include <vector>

#include "core/job.h"
#include "core/outcome.h"

namespace perfslice {

// `lost` if anything was left out, and `partial` if the command was killed or interrupted.
Notes ending_notes(const Job& job, const Outcome& outcome);

// Lines that explain ending_notes. They are printed after the outcome's omissions.
std::vector<std::string> ending_remarks(const Job& job, const Outcome& outcome);

// The notices, the omissions and then the ending_remarks.
std::vector<std::string> all_remarks(const Job& job, const Outcome& outcome);

// Why the totals are not those of a whole, successful run: "was ended by signal 11"; or empty.
std::string flaw_of(const Outcome& outcome);

}  // namespace perfslice
