// What the way in which a run ended says of its totals.
#pragma once

#include <string>
#include <vector>

#include "core/job.h"
#include "core/outcome.h"

namespace perfslice {

// `lost` if anything was left out, and `partial` if the command was ended before it was done.
Notes ending_notes(const Job& job, const Outcome& outcome);

// Lines that follow the outcome's omissions, and account for those notes.
std::vector<std::string> ending_remarks(const Job& job, const Outcome& outcome);

// The notices, the omissions and then those.
std::vector<std::string> all_remarks(const Job& job, const Outcome& outcome);

// Why the totals are not those of a whole, successful run: "was ended by signal 11"; or empty.
std::string flaw_of(const Outcome& outcome);

}  // namespace perfslice
